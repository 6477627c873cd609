"""Results that are already on disk, from this UI or from the command line."""

from __future__ import annotations

import time
from pathlib import Path

import polars as pl
from textual import on
from textual.app import ComposeResult
from textual.widgets import Static

from llmrec.lab.workspace import DEPTH, past_runs, saved_request
from llmrec.tui.screens.live import Live
from llmrec.tui.screens.page import Page
from llmrec.tui.screens.wizard import NAMES
from llmrec.tui.widgets.sheet import Sheet

COLUMNS = {
    "when": ("When", ""),
    "kind": ("Kind", ""),
    "state": ("State", ""),
    "folder": ("Folder", ""),
}


class PastRuns(Page):
    def body(self) -> ComposeResult:
        yield Static("Enter opens a finished run, and resumes one that was stopped.", id="meaning")
        yield Sheet()

    def on_screen_resume(self) -> None:
        self.entitle("Past runs")
        self.attempt(self._list)

    async def _list(self) -> None:
        runs = await self.lab.ask(past_runs, self.lab.workspace, Path())
        rows = [
            (
                time.strftime("%Y-%m-%d %H:%M", time.localtime(run.modified)),
                NAMES[run.verb],
                "finished" if run.finished else "stopped",
                str(run.folder),
                run.verb,
            )
            for run in runs
        ]
        self.query_one(Sheet).show(pl.DataFrame(rows, [*COLUMNS, "verb"], orient="row"), COLUMNS)
        self.say("" if runs else f"There are no results in this folder, or up to {DEPTH} below it.")

    @on(Sheet.Moved)
    def _open(self, event: Sheet.Moved) -> None:
        from llmrec.tui.routes import result_screen

        folder = Path(event.row["folder"])

        async def show() -> None:
            stopped = event.row["state"] == "stopped"
            request = saved_request(folder, self.lab.plugins) if stopped else None
            screen = Live(request, folder) if request else result_screen(event.row["verb"], folder)
            self.app.push_screen(screen)

        if isinstance(event, Sheet.Chosen):
            self.attempt(show)
