"""What every screen but the first shares: a title, a line for messages, and the way back."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, ClassVar, cast

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Static, TabbedContent, TabPane

from llmrec.errors import LlmrecError
from llmrec.terminal import plain

if TYPE_CHECKING:
    from llmrec.tui.app import Lab


class Page(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "Back")]

    @property
    def lab(self) -> Lab:
        return cast("Lab", self.app)

    def body(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        yield Static(id="title")
        with Vertical(id="body"):
            yield from self.body()
        with VerticalScroll(id="notice", can_focus=False):
            yield Static()
        yield Footer(compact=True, show_command_palette=False)

    def entitle(self, text: str) -> None:
        self.query_one("#title", Static).update(plain(f"llmrec · {text}"))

    def say(self, text: str = "", *, error: bool = False) -> None:
        notice = self.query_one("#notice")
        notice.query_one(Static).update(plain("Error: " * error + text))
        notice.set_class(error, "error").display = bool(text)

    def attempt(self, work: Callable[[], Awaitable[object]], group: str = "page") -> None:
        """Start work in place of any other of its group, and show its error if it has one."""

        async def guarded() -> None:
            try:
                await work()
            except LlmrecError as error:
                self.say(str(error), error=True)

        self.run_worker(cast(Any, guarded), group=group, exclusive=True)

    def action_back(self) -> None:
        self.app.pop_screen()


class Tabbed(Page):
    """A page whose tabs are reached by their numbers."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(str(n + 1), f"tab({n})", f"Tab {n + 1}", show=False) for n in range(4)
    ]

    def action_tab(self, place: int) -> None:
        panes = list(self.query(TabPane))
        if place < len(panes):
            self.set_focus(None)
            self.query_one(TabbedContent).active = panes[place].id or ""
            self.call_after_refresh(self._enter, panes[place])

    def _enter(self, pane: TabPane) -> None:
        self.set_focus(next(iter(pane.query(".first")), None))
