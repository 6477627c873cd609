"""Choose the data, see what was recognised, and put the columns right."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

import polars as pl
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import DirectoryTree, Input, Label, Static, TabbedContent, TabPane

from llmrec.data.options import ReadOptions
from llmrec.errors import DataError
from llmrec.lab import choosing
from llmrec.lab.requests import Certify
from llmrec.registry.settings import settings_of
from llmrec.terminal import facts, plain, printable
from llmrec.tui.widgets.form import Form
from llmrec.tui.widgets.sheet import Sheet
from llmrec.tui.widgets.steps import Draft, Step

#: Seconds without a change before the data is read again.
PAUSE = 0.4


class Files(DirectoryTree):
    ICON_NODE, ICON_NODE_EXPANDED, ICON_FILE = "▸ ", "▾ ", "  "
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("backspace", "up", "Up", tooltip="Show the folder above")
    ]

    def process_label(self, label: str | Text) -> Text:
        return plain(label) if isinstance(label, str) else label

    def filter_paths(self, paths: Iterable[Path]) -> Iterable[Path]:
        return [path for path in paths if not path.name.startswith(".")]

    def action_up(self) -> None:
        self.path = Path(self.path).absolute().parent


class DataStep(Step):
    def __init__(self, draft: Draft) -> None:
        meaning = (
            "A log of who chose what: a file, a folder, or a name such as ml-100k. "
            "synthetic is a made-up shop."
        )
        super().__init__("Data", meaning, draft)
        self._options: dict[str, str] = {}
        self._columns: list[str] | None = None
        self._source = "synthetic"

    def compose(self) -> ComposeResult:
        with Horizontal(classes="field"):
            yield Label("Data  ")
            yield Input(self._source, "a path, or a data set's name", id="source", compact=True)
        with Horizontal(classes="panes"):
            (files := Files(".")).show_root, files.guide_depth = False, 2
            files.border_title = "Files"
            yield files
            with TabbedContent():
                with TabPane("Recognised", id="recognised"), VerticalScroll():
                    yield Static(id="facts")
                with TabPane("First rows"):
                    yield Sheet()
                with TabPane("Columns and options", id="options"):
                    yield Form()

    async def enter(self) -> None:
        self.query_one("#source").focus()
        if self._columns is None:
            await self._read()

    async def leave(self) -> None:
        try:
            await self._read()
        except DataError:
            if self.draft.kind is not Certify or not Path(self._source).exists():
                raise

    @on(DirectoryTree.FileSelected)
    @on(DirectoryTree.DirectorySelected)
    def _picked(self, event: DirectoryTree.FileSelected | DirectoryTree.DirectorySelected) -> None:
        path = event.path.absolute()
        path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        self.query_one("#source", Input).value = printable(path)
        if path.is_file():
            self.page.attempt(self._read_and_offer)

    @on(Input.Submitted, "#source")
    def _typed(self) -> None:
        self.page.attempt(self._read_and_offer)

    def on_form_changed(self) -> None:
        async def read() -> None:
            await asyncio.sleep(PAUSE)
            await self._read()

        self.page.attempt(read)

    async def _read_and_offer(self) -> None:
        await self._read()
        self.query_one(TabbedContent).active = "recognised"
        self.page.query_one("#next").focus()

    async def _read(self) -> None:
        self._source = source = self.query_one("#source", Input).value.strip()
        given = {k: v.split(",") if k == "ignore" else v for k, v in self._options.items()}
        read = ReadOptions.checked(given)
        self.page.say(f"Reading {source}…")
        found = await self.page.lab.ask(choosing.preview, source, read)
        self.page.say()
        self.draft.values |= {"data": source, "read": read}
        self.draft.is_log = not found.error
        rows = pl.DataFrame() if found.rows is None else found.rows
        self.query_one(Sheet).show(rows, cursor=0)
        shown = facts([("Size", found.sizes), *found.facts]) if found.sizes else "Not read."
        self.query_one("#facts", Static).update(shown)
        if rows.columns != self._columns or not self.query_one(Form).has_focus_within:
            await self._offer_columns(rows.columns, dict(found.columns))
        if found.error:
            if needs_option := "--" in found.error:
                self.query_one(TabbedContent).active = "options"
            raise DataError(found.error + " Those options are in the form." * needs_option)

    async def _offer_columns(self, names: list[str], taken: dict[str, str]) -> None:
        settings = sorted(settings_of(ReadOptions), key=lambda s: "_column" not in s["name"])
        found = {f"{role}_column": f"auto: {name}" for role, name in taken.items()}
        choices = {
            s["name"]: (found.get(s["name"], "auto"), names)
            for s in settings
            if s["name"].endswith("_column") and names
        }
        await self.query_one(Form).show(settings, self._options, choices)
        self._columns = names
