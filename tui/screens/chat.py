"""The agent, in a pane."""

from __future__ import annotations

import asyncio
import os
import shlex
from typing import TYPE_CHECKING, ClassVar

from rich.console import RenderableType
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Label, Static

from llmrec.agent import start
from llmrec.agent.display import answer_parts, step_text
from llmrec.agent.record import Step
from llmrec.agent.toolbox import Toolbox
from llmrec.errors import DataError
from llmrec.terminal import plain
from llmrec.tui.screens.page import Page

if TYPE_CHECKING:
    from llmrec.agent.conversation import Conversation

SETUP = {
    "model": ("a hub name, PROVIDER:NAME, or the server's name for it", start.MODEL),
    "server": ("none, or one such as http://localhost:11434/v1", start.SERVER),
    "data": ("files, folders or sets that it may read; default: synthetic", ""),
}


class Chat(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+g", "stop", "Stop"),
        Binding("pageup", "scroll(-1)", "Earlier", priority=True),
        Binding("pagedown", "scroll(1)", "Later", priority=True),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._talk: Conversation | None = None
        self._setup: list[str] = []
        self._reply: asyncio.Future[bool] | None = None
        self._busy = False

    def body(self) -> ComposeResult:
        for name, (hint, variable) in SETUP.items():
            with Horizontal(classes="field"):
                yield Label(f"{name.title():<8}")
                yield Input(os.environ.get(variable), hint, id=name, classes="setup", compact=True)
        yield VerticalScroll(id="talk", can_focus=False)
        with Horizontal(classes="field"):
            yield Label(f"{'Ask':<8}")
            yield Input(placeholder="Is this log being attacked?", id="question", compact=True)

    def on_mount(self) -> None:
        self.entitle("Ask the agent")
        self.query_one("#talk").anchor()
        self.query_one("#question" if self.query_one("#model", Input).value else "#model").focus()

    async def on_unmount(self) -> None:
        if self._talk:
            await asyncio.to_thread(self._talk.close)

    @on(Input.Submitted, ".setup")
    def _next(self) -> None:
        self.focus_next(Input)

    @on(Input.Submitted, "#question")
    def _submitted(self, event: Input.Submitted) -> None:
        text = event.value.strip()
        if self._reply and not self._reply.done():
            self._reply.set_result(text.lower() in ("y", "yes"))
            event.input.clear()
        elif text and not self._busy:
            self.attempt(lambda: self._ask(text))

    def action_scroll(self, pages: int) -> None:
        talk = self.query_one("#talk")
        talk.scroll_relative(y=pages * talk.size.height, animate=False)

    def action_stop(self) -> None:
        if self._busy:
            self.workers.cancel_node(self)
            self.say("Stopped.")

    async def _ask(self, question: str) -> None:
        self._busy = True
        try:
            self.say("Working…")
            talk = await self._connected()
            self.query_one("#question", Input).clear()
            self._write(plain(f"\n> {question}", "bold"))
            for part in answer_parts(await talk.ask(question)):
                self._write(part)
            self.say(f"The transcript is in {talk.record.folder}.")
        finally:
            self._busy = False

    async def _connected(self) -> Conversation:
        """A change of model or data begins a new conversation."""
        setup = [self.query_one(f"#{name}", Input).value.strip() for name in SETUP]
        if self._talk is None or setup != self._setup:
            await self.on_unmount()
            self._talk, (model, server, data) = None, setup
            try:
                named = [data] if os.path.lexists(data) else shlex.split(data)
            except ValueError as error:
                raise DataError(f"Cannot read the list of data: {error}.") from None
            toolbox = Toolbox(named, self.lab.workspace, plugins=self.lab.plugins)
            given = model, server or None, toolbox, self._step, self._approve
            self._talk, self._setup = await asyncio.to_thread(start.converse, *given), setup
        return self._talk

    def _write(self, content: RenderableType) -> None:
        self.query_one("#talk").mount(Static(content))

    def _step(self, step: Step) -> None:
        self.say(step.text if step.kind == "progress" else "Working…")
        if step.kind != "progress":
            self._write(step_text(step))

    async def _approve(self, question: str) -> bool:
        self._write(plain(question))
        self.say("Go ahead? Type y or n, and Enter.")
        self._reply = asyncio.get_running_loop().create_future()
        agreed = await self._reply
        self._write(plain("Yes." if agreed else "No.", "bold"))
        self.say("Working…")
        return agreed
