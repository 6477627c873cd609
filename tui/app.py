"""The application: its keys, its commands, and the processes that work for it.

Only the home screen is imported before the first draw. The rest is loaded behind it.
"""

from __future__ import annotations

import asyncio
import gc
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from llmrec.lab.child import Child
from llmrec.tui.screens.help import Help
from llmrec.tui.screens.home import TASKS, Home

if TYPE_CHECKING:
    from llmrec.lab.job import Job


class Lab(App[None]):
    TITLE = "llmrec"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f1,question_mark", "help", "Help", key_display="F1"),
        Binding("ctrl+q", "quit", "Quit", priority=True),
        Binding("ctrl+t", "toggle_dark", "Light or dark theme", show=False),
    ]

    def __init__(self, workspace: Path, plugins: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.workspace, self.plugins = workspace, plugins
        self.jobs: list[Job] = []
        self._helper = Child()
        #: Calls a function of the library in the helper process.
        self.ask = self._helper.ask

    def get_default_screen(self) -> Screen[None]:
        return Home()

    def on_mount(self) -> None:
        self.animation_level = "none"
        self.call_after_refresh(lambda: self.run_worker(self._load()))

    async def _load(self) -> None:
        """The collector's pauses must be short: it runs often, and skips what was imported."""
        await self._routes()
        if not self.is_headless:
            gc.freeze()
            gc.set_threshold(5000)

    async def on_unmount(self) -> None:
        stops = [self._helper.close, *(job.cancel for job in self.jobs)]
        await asyncio.gather(*map(asyncio.to_thread, stops))

    @staticmethod
    async def _routes() -> Any:
        return await asyncio.to_thread(import_module, "llmrec.tui.routes")

    async def action_start(self, task: str) -> None:
        await self.push_screen((await self._routes()).first_screen(task, self))

    def action_help(self) -> None:
        if not isinstance(self.screen, Help):
            self.push_screen(Help())

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for task, (title, meaning) in TASKS.items():
            yield SystemCommand(title, meaning, partial(self.action_start, task))
        yield SystemCommand("Help", "The keys, and what the figures mean.", self.action_help)
        yield from super().get_system_commands(screen)
