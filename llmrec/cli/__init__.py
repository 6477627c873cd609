"""The command line: parse, call the library, display.

Each command imports the library inside its function, so that ``--help`` answers at once.
"""

import gc
import io
import sys
from typing import Annotated

import typer

import llmrec
from llmrec.cli import (
    agent,
    attack,
    benchmark,
    certify,
    clean,
    compare,
    detect,
    evaluate,
    fit,
    inspect,
    methods,
    recommend,
    redteam,
    report,
    run,
    tui,
)
from llmrec.cli.data_options import DataCommand
from llmrec.cli.display import console
from llmrec.errors import LlmrecError
from llmrec.terminal import plain

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"llmrec {llmrec.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find out whether a recommender can be gamed, and which defence works."""


for command in (
    tui.tui,
    agent.agent,
    run.run,
    report.report,
    benchmark.benchmark,
    inspect.inspect,
    methods.methods,
    detect.detect,
    redteam.redteam,
    certify.certify,
    attack.attack,
    evaluate.evaluate,
    compare.compare,
    clean.clean,
    fit.fit,
    recommend.recommend,
    agent.mcp,
):
    app.command(cls=DataCommand, short_help=(command.__doc__ or "").partition("\n")[0])(command)


def main() -> None:
    gc.set_threshold(200_000)  # loading PyTorch makes many objects and no garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except LlmrecError as error:
        console(stderr=True).print(plain(f"Error: {error}"), soft_wrap=True)
        sys.exit(2)
    finally:
        if "triton" not in sys.modules:  # it would report its frozen objects as leaks
            gc.freeze()  # nor need they be searched on the way out
