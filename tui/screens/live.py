"""Work as it happens: its cells, its curves, the time left and its log."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import ClassVar

import polars as pl
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import ProgressBar, RichLog, Static

from llmrec.errors import LlmrecError
from llmrec.experiments.observing import Checkup
from llmrec.lab.events import Cells, Event, Logged
from llmrec.lab.job import Job
from llmrec.lab.requests import Experiment, Request
from llmrec.report.chart import Chart, Panel, Point, Series
from llmrec.terminal import plain
from llmrec.tui.screens.page import Page
from llmrec.tui.widgets.plot import Plot
from llmrec.tui.widgets.sheet import Sheet

#: Seconds between redraws.
PULSE = 0.5
SIGNS = {"to do": "·", "running": "»", "done": "✓", "failed": "✗", "skipped": "-"}
HEADINGS = {"status": "State", "data": "Data", "model": "Model", "threat": "Threat"}
HEADINGS |= {"defense": "Defence", "seed": "Seed", "message": "Why"}
CURVES = {"loss": "training loss", "score": "validation NDCG@20"}


def _curve(field: str, checkups: list[Checkup]) -> tuple[Chart, Panel]:
    points = [Point(each.epochs, getattr(each, field)) for each in checkups]
    panel = Panel(CURVES[field], [Series("", points)])
    return Chart("", [panel], joined=True), panel


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")


class Live(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "cancel", "Cancel"),
        Binding("r", "resume", "Resume"),
        Binding("v", "view", "Results so far"),
    ]

    @dataclass
    class Heard(Message):
        event: Event

    def __init__(self, request: Request, out: Path) -> None:
        super().__init__()
        self._request, self._out, self._is_grid = request, out, isinstance(request, Experiment)
        self._cells: Cells | None = None
        self._counts = ""
        self._curves: dict[str, list[Checkup]] = {}
        self._drawn = "", 0

    def body(self) -> ComposeResult:
        with Horizontal(id="progress"):
            yield ProgressBar(show_eta=False, show_percentage=False)
            yield Static(id="status")
        if self._is_grid:
            yield Sheet()
            yield Static(id="fit")
            with Horizontal(id="curves"):
                yield from (Plot(*_curve(field, [])) for field in CURVES)
        log = RichLog(max_lines=5000, min_width=1, wrap=True, classes="short" * self._is_grid)
        log.border_title = "Log"
        yield log

    def on_mount(self) -> None:
        self.entitle(f"Running in {self._out}")
        self.action_resume()
        self.set_interval(PULSE, self._draw)

    @property
    def _working(self) -> bool:
        return not self._job.ended.done()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if not hasattr(self, "_job"):
            return False
        states = {"cancel": self._working, "resume": not self._working}
        return (states | {"view": self._is_grid and bool(self._counts)}).get(action, True)

    def action_resume(self) -> None:
        self._curves.clear()
        self._job = Job(
            self._request, self._out, lambda event: self.post_message(self.Heard(event))
        )
        self.lab.jobs.append(self._job)
        self.query_one(RichLog).write(plain(f"$ {self._request.command(self._out)}"))
        self.say()
        self.refresh_bindings()
        self.attempt(self._await_end, "end")

    async def _await_end(self) -> None:
        try:
            await asyncio.wrap_future(self._job.ended)
        except LlmrecError:
            self.refresh_bindings()
            if self._job.cancelled:
                self.say("Cancelled. What had finished is kept: r resumes, and esc goes back.")
                return
            raise
        if self.is_current:
            self._show_result()
        else:
            self.refresh_bindings()

    def on_screen_resume(self) -> None:
        if self._job.ended.done() and not self._job.cancelled and not self._job.ended.exception():
            self._show_result()

    def _show_result(self) -> None:
        from llmrec.tui.routes import result_screen

        self.app.switch_screen(result_screen(self._request.verb, self._out))

    def action_view(self) -> None:
        from llmrec.tui.routes import result_screen

        self.app.push_screen(result_screen(self._request.verb, self._out))

    def action_cancel(self) -> None:
        self.say("Cancelling…")
        self.run_worker(self._job.cancel, thread=True)

    def action_back(self) -> None:
        if self._working:
            self.action_cancel()
        else:
            super().action_back()

    def on_live_heard(self, message: Heard) -> None:
        event = message.event
        if isinstance(event, Logged) and event.text:
            self.query_one(RichLog).write(plain(event.text))
        elif isinstance(event, Cells):
            self._cells = event
        elif isinstance(event, Checkup):
            self._curves.setdefault(event.job, []).append(event)

    def _draw(self) -> None:
        if self._cells:
            self._draw_cells(self._cells)
            self._cells = None
        status, bar = self._job.status, self.query_one(ProgressBar)
        bar.update(total=status.total or (None if self._working else 1), progress=status.done)
        parts = [self._counts or status.text, "stopped"]
        if self._working:
            parts[1] = f"{_clock(time.monotonic() - self._job.started)} so far"
            parts += [f"about {_clock(status.seconds_left)} left"] if status.seconds_left else []
        self.query_one("#status", Static).update(plain(" · ".join(parts)), layout=not self._is_grid)
        running = [job for job in self._curves if job in status.text.split("; ")]
        if running and (now := (running[0], len(self._curves[running[0]]))) != self._drawn:
            self._drawn = now
            self.query_one("#fit", Static).update(plain(f"By epoch: {now[0]}"), layout=False)
            for plot, field in zip(self.query(Plot), CURVES, strict=True):
                plot.show(*_curve(field, self._curves[now[0]]))

    def _draw_cells(self, cells: Cells) -> None:
        counts = Counter(row["status"] for row in cells.rows)
        self._counts = f"{counts['done']:,} of {len(cells.rows):,} cells done"
        self._counts += "".join(f", {counts[s]:,} {s}" for s in ("failed", "skipped") if counts[s])
        frame = pl.DataFrame(cells.rows, schema_overrides={"message": pl.String})
        same = {name for name in ("data", "model", "message") if frame[name].n_unique() == 1}
        signed = pl.col("status").replace({word: f"{sign} {word}" for word, sign in SIGNS.items()})
        shown = {name: (heading, "") for name, heading in HEADINGS.items() if name not in same}
        self.query_one(Sheet).show(frame.with_columns(signed), shown)
        self.refresh_bindings()
