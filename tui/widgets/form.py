"""Fields for any list of settings. It checks nothing itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from textual import events, on
from textual.containers import Horizontal, VerticalScroll
from textual.message import Message
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Label, Select, Static

from llmrec.registry import card
from llmrec.registry.catalogue import Setting
from llmrec.terminal import plain, printable


class Form(VerticalScroll, can_focus=False):
    """The field in focus shows its meaning under it. An empty field has its default."""

    @dataclass
    class Changed(Message):
        #: Shared with whoever gave it to ``show``.
        values: dict[str, str]

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.values: dict[str, str] = {}

    async def show(
        self,
        settings: Sequence[Setting],
        values: dict[str, str],
        choices: Mapping[str, tuple[str, Sequence[str]]] | None = None,
        opening: Sequence[Widget] = (),
    ) -> None:
        """``choices`` has, for some settings, what a blank stands for and what else they may be."""
        width = max((len(each["name"]) for each in settings), default=0) + 2
        rows: list[Widget] = list(opening)
        for each in settings:
            name, label = each["name"], Label(plain(each["name"]))
            label.styles.width = width
            field = _field(each, values.get(name, ""), (choices or {}).get(name))
            allowed = f" ({each['allowed']})" * (each["allowed"] not in ("string", "array"))
            meaning = Static(plain(each["description"] + allowed), classes="meaning")
            rows += [Horizontal(label, field, classes="field"), meaning]
        async with self.batch():
            await self.remove_children()
            self.values = values
            await self.mount_all(rows)
        self.scroll_home(animate=False)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for row, meaning in zip(self.query(".field"), self.query(".meaning"), strict=True):
            if meaning.set_class(row in event.widget.ancestors, "-wanted").has_class("-wanted"):
                self.call_after_refresh(meaning.scroll_visible, animate=False)

    @on(Input.Changed)
    @on(Select.Changed)
    def _changed(self, event: Input.Changed | Select.Changed) -> None:
        event.stop()
        name, text = event.control.name or "", event.value if isinstance(event.value, str) else ""
        if event.control.is_attached and text.strip() != self.values.get(name, ""):
            self.values[name] = text.strip()
            if not text.strip():
                del self.values[name]
            self.post_message(self.Changed(self.values))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.screen.focus_next()


def _field(setting: Setting, value: str, choices: tuple[str, Sequence[str]] | None) -> Widget:
    if choices:
        options = [(plain(each), each) for each in dict.fromkeys([*choices[1], value]) if each]
        blank = plain(choices[0]).markup
        return Select(
            options, prompt=blank, value=value or Select.NULL, name=setting["name"], compact=True
        )
    default = "" if setting["default"] in (None, [], ()) else printable(card.default(setting))
    words = (
        SuggestFromList(setting["allowed"].split(" or ")) if " or " in setting["allowed"] else None
    )
    return Input(value, default, name=setting["name"], suggester=words, compact=True)
