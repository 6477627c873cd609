"""Text and tables for a terminal, in which a user's data is never markup or an escape code."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.table import Table as Grid
    from rich.text import Text

    from llmrec.report.document import Cell, Table


def printable(value: object) -> str:
    """With control characters spelt out. Line breaks are kept."""
    if (text := str(value)).isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def plain(value: object, style: str = "") -> Text:
    from rich.text import Text

    return Text(printable(value), style=style)


def grid(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> Grid:
    from rich import box
    from rich.table import Column, Table

    columns = (Column(plain(heading), overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(plain("" if value is None else value) for value in row))
    return table


def facts(rows: Iterable[tuple[str, str]]) -> Grid:
    """Each statement beside its label."""
    from rich.table import Column, Table

    table = Table.grid(
        Column(style="bold", overflow="fold"), Column(overflow="fold"), padding=(0, 2)
    )
    for label, text in rows:
        table.add_row(plain(label), plain(text))
    return table


def report_grid(table: Table) -> Grid:
    """A report's table, without its caption."""

    def spelt(cell: Cell) -> str:
        return "\n".join([cell.text, *cell.asides, *(f"({mark})" for mark in cell.marks)])

    headings = (f"{each.text}\n{each.aside}".strip() for each in table.headings)
    return grid(headings, (map(spelt, row) for group in table.groups for row in group.rows))
