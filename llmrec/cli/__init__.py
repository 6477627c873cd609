"""The command line: parse, call the library, display.

Each command imports the library inside its function, so that ``--help`` answers at once.
"""

import sys

import typer

from llmrec.cli.display import console, plain
from llmrec.errors import LlmrecError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _root() -> None:
    """Find out whether a recommender can be gamed, and which defence works."""


def main() -> None:
    try:
        app()
    except LlmrecError as error:
        console(stderr=True).print(plain(f"Error: {error}"), soft_wrap=True)
        sys.exit(2)
