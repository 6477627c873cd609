"""What a red team or a certification found: its report, and each trial or verdict."""

from __future__ import annotations

from pathlib import Path

from textual import on
from textual.app import ComposeResult
from textual.widgets import Static, TabbedContent, TabPane

from llmrec.lab import findings
from llmrec.terminal import plain
from llmrec.tui.screens.page import Tabbed
from llmrec.tui.widgets.document import Scroll, document_widgets
from llmrec.tui.widgets.sheet import Sheet

KINDS = {
    "redteam": (findings.red_team, "Every trial"),
    "certify": (findings.certificate, "Every verdict, with its counter-example"),
}


class Findings(Tabbed):
    def __init__(self, verb: str, folder: Path) -> None:
        super().__init__()
        self._folder, (self._read, self._rows) = folder, KINDS[verb]

    def body(self) -> ComposeResult:
        with TabbedContent():
            with TabPane("1 Report"):
                yield Scroll(classes="first")
            with TabPane(f"2 {self._rows}"):
                yield Sheet(classes="first")
                yield Static(id="detail")

    def on_mount(self) -> None:
        self.entitle(f"Results in {self._folder}")
        self.query_one(Scroll).focus()
        self.say("Opening…")
        self.attempt(self._open)

    async def _open(self) -> None:
        found = await self.lab.ask(self._read, self._folder)
        self.query_one(Sheet).show(found.rows)
        await self.query_one(Scroll).show(document_widgets(found.document))
        self.say(f"This report is also {self._folder / 'report.html'}.")

    @on(Sheet.Moved)
    def _spell_out(self, event: Sheet.Moved) -> None:
        cells = {k: f"{v:.4g}" if isinstance(v, float) else v for k, v in event.row.items()}
        text = " · ".join(f"{k.replace('_', ' ')}: {v}" for k, v in cells.items() if v is not None)
        self.query_one("#detail", Static).update(plain(text))
