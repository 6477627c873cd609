"""A table over a Polars frame that draws only the rows in view, so any length is as quick."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl
from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from llmrec.terminal import printable

#: The space between columns, the width below which none is squeezed, and the rows that set widths.
GAP, NARROWEST, MEASURED = 2, 10, 100


class Sheet(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"sheet--heading", "sheet--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", f"move({-(10**12)})", show=False),
        Binding("end", f"move({10**12})", show=False),
        Binding("enter", "choose", show=False),
        Binding("s", "sort_next", "Sort", tooltip="Sort by the next column, or click a heading"),
        Binding("S", "reverse", show=False, tooltip="Reverse the order"),
    ]

    @dataclass
    class Moved(Message):
        sheet: Sheet
        row: dict[str, Any]

        @property
        def control(self) -> Sheet:
            return self.sheet

    class Chosen(Moved):
        """Enter, or a double click."""

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.frame, self.cursor = pl.DataFrame(), 0
        self._columns: Mapping[str, tuple[str, str]] = {}
        self._widths: dict[str, int] = {}
        self._order: tuple[str, bool] | None = None

    @property
    def row(self) -> dict[str, Any] | None:
        return self.frame.row(self.cursor, named=True) if len(self.frame) else None

    def show(
        self,
        frame: pl.DataFrame,
        columns: Mapping[str, tuple[str, str]] | None = None,
        cursor: int | None = None,
    ) -> None:
        """``columns`` has the heading and the format of each that is shown; by default, all."""
        self._columns = columns or {name: (name, "") for name in frame.columns}
        if self._order and self._order[0] in frame:
            name, falling = self._order
            frame = frame.sort(name, descending=falling, nulls_last=True, maintain_order=True)
        self.frame = frame
        self._measure()
        self._go(self.cursor if cursor is None else cursor, follow=cursor is not None)

    def amend(self, column: str, value: object) -> None:
        """Change a cell of the cursor's row, and leave the order as it is."""
        self.frame[self.cursor, column] = value
        self.refresh()

    def on_resize(self) -> None:
        self._measure()

    def _text(self, name: str, value: Any) -> str:
        if value is None or isinstance(value, bool):
            return "yes" if value else ""
        if not (form := self._columns[name][1]) and isinstance(value, float):
            form = ".0f" if value.is_integer() else ".4f"
        return printable(format(value, form)[:500].replace("\n", " "))

    def _heading(self, name: str) -> str:
        arrow = " ▲▼"[1 + self._order[1]] if self._order and self._order[0] == name else ""
        return printable(self._columns[name][0]).replace("\n", " ") + arrow

    def _measure(self) -> None:
        widths, words = {}, []
        for name in self._columns:
            column = self.frame[name]
            ends = [column.min(), column.max()] if column.dtype.is_numeric() else []
            values = [*ends, *column.drop_nulls().gather_every(len(column) // MEASURED + 1)]
            texts = [self._heading(name), *(self._text(name, value) for value in values)]
            widths[name] = max(map(cell_len, texts))
            words += [] if ends else [name]
        room = self.size.width - self.styles.scrollbar_size_vertical - GAP * len(widths)
        while words and sum(widths.values()) > room:
            if widths[widest := max(words, key=widths.__getitem__)] <= NARROWEST:
                break
            widths[widest] -= 1
        self._widths = widths
        self.virtual_size = Size(sum(widths.values()) + GAP * len(widths), len(self.frame) + 1)
        self.refresh()

    def _fitted(self, name: str, text: str) -> str:
        width = self._widths[name]
        if cell_len(text) > width:
            return set_cell_size(text, width - 1) + "…"
        padding = " " * (width - cell_len(text))
        return padding + text if self.frame.schema[name].is_numeric() else text + padding

    def render_line(self, y: int) -> Strip:
        (left, top), style, width = self.scroll_offset, self.rich_style, self.size.width
        if (place := top + y - 1) >= len(self.frame) and y:
            return Strip.blank(width, style)
        if y:
            texts = {name: self._text(name, self.frame[place, name]) for name in self._widths}
        else:
            texts = {name: self._heading(name) for name in self._widths}
        if not y or place == self.cursor:
            style += self.get_component_rich_style("sheet--cursor" if y else "sheet--heading")
        line = (" " * GAP).join(self._fitted(*each) for each in texts.items())
        line = ("▸ " if y and place == self.cursor else "  ") + line
        return Strip([Segment(line, style)]).crop_extend(left, left + width, style)

    def _go(self, place: int, follow: bool = True) -> None:
        self.cursor = max(0, min(place, len(self.frame) - 1))
        if follow:
            around = Region(self.scroll_offset.x, self.cursor, 1, 2)
            self.scroll_to_region(around, animate=False, force=True, immediate=True)
        self.refresh()
        if row := self.row:
            self.post_message(self.Moved(self, row))

    def _sort(self, name: str, falling: bool) -> None:
        self._order = name, falling
        self.show(self.frame, self._columns, 0)

    def action_move(self, rows: int) -> None:
        self._go(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * (self.size.height - 1))

    def action_choose(self) -> None:
        if row := self.row:
            self.post_message(self.Chosen(self, row))

    def action_sort_next(self) -> None:
        if names := list(self._columns):
            last = names.index(self._order[0]) if self._order and self._order[0] in names else -1
            name = names[(last + 1) % len(names)]
            self._sort(name, self.frame.schema[name] != pl.String)

    def action_reverse(self) -> None:
        if self._order and self._order[0] in self.frame:
            self._sort(self._order[0], not self._order[1])

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) is None:
            return
        if spot.y:
            self._go(self.scroll_offset.y + spot.y - 1)
            if event.chain == 2:
                self.action_choose()
            return
        x = spot.x + self.scroll_offset.x
        for name, width in self._widths.items():
            if (x := x - width - GAP) < 0:
                self._sort(name, self._order == (name, False))
                return
