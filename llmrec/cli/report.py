"""``llmrec report``: the results of a run, for people to read."""

from pathlib import Path
from typing import Annotated, Any

import typer

from llmrec.cli.display import JsonFlag, console, print_json
from llmrec.terminal import plain


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a run.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the run's own folder.")
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="html, markdown, latex, csv, bibtex or figures. May be repeated. Default: all.",
        ),
    ] = None,
    figures: Annotated[
        int | None,
        typer.Option(metavar="N", help="The most figures that one section draws. Default: 6."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a run's finding, tables, figures and citations.

    report.html is one file that needs no network. The run may be unfinished.
    """
    from llmrec.report import write_report

    given: dict[str, Any] = {"formats": formats or None, "figures": figures}
    paths = write_report(folder, out, **{k: v for k, v in given.items() if v is not None})
    if as_json:
        print_json({"files": paths})
        return
    for path in paths:
        console().print(plain(path), soft_wrap=True)
