"""The last settings, and the command that does the same."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from llmrec.errors import LlmrecError
from llmrec.lab.audits import with_marks
from llmrec.lab.requests import Audit, Request
from llmrec.registry.catalogue import Setting
from llmrec.registry.settings import settings_of
from llmrec.registry.syntax import split_words
from llmrec.terminal import plain
from llmrec.tui.widgets.form import Form
from llmrec.tui.widgets.steps import Draft, Step

OUT = Setting(
    name="out",
    default=None,
    allowed="string",
    description="The folder for results. In a past run's, its finished fits are reused.",
)


class ReviewStep(Step):
    def __init__(self, draft: Draft, asked: set[str]) -> None:
        meaning = "The defaults suit most uses. The command below does the same without this UI."
        super().__init__("Review", meaning, draft)
        earlier = {*Request.model_fields, *asked}
        self._settings = [each for each in settings_of(draft.kind) if each["name"] not in earlier]
        self._values: dict[str, str] = {}

    def compose(self) -> ComposeResult:
        yield Form()
        with VerticalScroll(id="command", can_focus=False) as box:
            box.border_title = "The same as a command"
            yield Static()

    def request(self) -> tuple[Request, Path]:
        lists = {each["name"] for each in self._settings if each["allowed"] == "array"}
        given: dict[str, Any] = {
            name: split_words(text) if name in lists else text
            for name, text in self._values.items()
        }
        out, lab = given.pop("out", None), self.page.lab
        request = self.draft.kind.checked({**self.draft.values, **given, "plugins": lab.plugins})
        folder = Path(out).expanduser() if out else request.folder(lab.workspace)
        if isinstance(request, Audit) and not request.read.labels:
            request = with_marks(request, folder)
        return request, folder

    async def enter(self) -> None:
        await self.query_one(Form).show([*self._settings, OUT], self._values)
        self.on_form_changed()
        self.page.query_one("#next").focus()

    def on_form_changed(self) -> None:
        try:
            request, out = self.request()
        except LlmrecError as error:
            self.page.say(str(error), error=True)
        else:
            self.page.say()
            self.query_one("#command Static", Static).update(plain(request.command(out)))
