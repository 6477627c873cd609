"""One user's lists, side by side."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar, cast

import polars as pl
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Label, Static

from llmrec.experiments.lists import side_by_side
from llmrec.terminal import facts, plain, printable
from llmrec.tui.screens.page import Page
from llmrec.tui.widgets.sheet import Sheet


class Lists(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "step(1)", "Next user"),
        Binding("p", "step(-1)", "Previous"),
    ]

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._place = folder, 0
        self._labels: dict[str, str] = {}

    def compose(self) -> ComposeResult:
        with Horizontal(classes="field"):
            yield Label("User  ")
            yield Input(placeholder="an id", compact=True)
        yield Static(id="whose")
        yield Sheet(classes="first")
        yield Static(id="detail")

    def show(self, labels: dict[str, str]) -> None:
        self._labels = labels
        self._fetch(self._place)

    def action_step(self, users: int) -> None:
        self._fetch(self._place + users)

    def on_sheet_moved(self, event: Sheet.Moved) -> None:
        rows = [(side.title(), text or "") for side, text in event.row.items() if side != "rank"]
        self.query_one("#detail", Static).update(facts(rows))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._fetch(event.value.strip())

    def _fetch(self, user: str | int) -> None:
        page, labels = cast(Page, self.screen), self._labels

        async def fetch() -> None:
            found = await page.lab.ask(side_by_side, self._folder, labels, user)
            page.say()
            self._place = found.place
            self.query_one(Input).value = printable(found.user)
            note = (
                f"Number {found.place + 1:,} of {found.users:,} users, the most affected first; "
                f"seed {found.seed}. ★ marks a target.\n"
                f"Threat: {labels['threat']}. Defence: {labels['defense']}."
            )
            self.query_one("#whose", Static).update(plain(note))
            name = pl.when("target").then(pl.lit("★ ")).otherwise(pl.lit("  "))
            name += pl.coalesce("title", "item")
            sides = [table.select(name.alias(side)) for side, table in found.lists.items()]
            frame = pl.concat(sides, how="horizontal").with_row_index("rank", 1)
            headings = {side: (f"  {side.title()}", "") for side in found.lists}
            self.query_one(Sheet).show(frame, {"rank": ("#", "")} | headings, 0)

        if labels:
            page.attempt(fetch, "lists")
