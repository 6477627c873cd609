"""Text and tables for a terminal, in which a user's data is never markup or an escape code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions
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


class ReportGrid:
    """A report's table without its caption. If it is too wide, its columns go in several parts."""

    def __init__(self, table: Table) -> None:
        headings = [f"{each.text}\n{each.aside}".strip() for each in table.headings]
        rows = [list(map(_spelt, row)) for group in table.groups for row in group.rows]
        self._columns = list(zip(headings, *rows, strict=True))

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> Iterator[Grid | str]:
        first, *others = self._columns
        parts, room = [[first]], options.max_width - _narrowest(first)
        for column in others:
            if room < _narrowest(column) and parts[-1][1:]:
                parts.append([first])
                room = options.max_width - _narrowest(first)
            parts[-1].append(column)
            room -= _narrowest(column)
        for part in parts:
            headings, *rows = zip(*part, strict=True)
            yield from ("", grid(headings, rows))[part is parts[0] :]


def _spelt(cell: Cell) -> str:
    return "\n".join([cell.text, *cell.asides, *(f"({mark})" for mark in cell.marks)])


def _narrowest(column: Iterable[str]) -> int:
    """The width at which no line of a figure's length is broken, and the space beside it."""
    return 3 + min(24, max(len(line) for cell in column for line in cell.split("\n")))
