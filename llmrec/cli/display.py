"""What every command shares: the two consoles, and what is printed on them."""

from __future__ import annotations

import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from llmrec.terminal import ReportGrid, grid, plain

if TYPE_CHECKING:
    from rich.console import Console

    from llmrec.report.document import Table

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def console(*, stderr: bool = False) -> Console:
    """Results go to standard output and progress to standard error. Nothing is read as markup."""
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = max(made.width, 200)
    return made


def print_json(document: object) -> None:
    json.dump(document, sys.stdout, indent=2, allow_nan=False, default=str)
    sys.stdout.write("\n")


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    console().print(grid(headings, rows))


def show_table(table: Table) -> None:
    """A report's table, under its caption."""
    console().print(plain(table.caption, "bold"))
    console().print(ReportGrid(table))
    console().print()


@contextmanager
def working(interrupted: str) -> Iterator[Callable[[str], None]]:
    """Shows what is being done: beside a spinner, or in a log every few seconds."""
    errors, last = console(stderr=True), -math.inf

    def tell(text: str) -> None:
        nonlocal last
        status.update(plain(text))
        if not errors.is_terminal and time.monotonic() > last + 5:
            last = time.monotonic()
            errors.print(plain(text), soft_wrap=True)

    try:
        with errors.status("Reading") as status:
            yield tell
    except KeyboardInterrupt:
        errors.print(interrupted)
        sys.exit(130)
