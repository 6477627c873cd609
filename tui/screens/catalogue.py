"""Every method, by the survey's taxonomy."""

from __future__ import annotations

from itertools import groupby
from typing import ClassVar

from rich.console import RenderableType
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Label, OptionList, Static
from textual.widgets.option_list import Option

from llmrec.registry import card
from llmrec.registry.catalogue import Entry, methods
from llmrec.terminal import facts, plain
from llmrec.tui.screens.page import Page

#: The survey's families of defence, in its order.
TAXONOMY = {
    "detection": "Against attacks: fraudster detection",
    "adversarial": "Against attacks: adversarial training",
    "certified": "Against attacks: certifiable robustness",
    "regularization": "Against noise: regularisation",
    "purification": "Against noise: purification",
    "self-supervised": "Against noise: self-supervised learning",
}


def _group(entry: Entry) -> tuple[int, str]:
    if entry["kind"] == "defense" and entry["family"] in TAXONOMY:
        return list(TAXONOMY).index(entry["family"]), TAXONOMY[entry["family"]]
    kind = {"defense": "Defences", "threat": "Threats", "model": "Models"}[entry["kind"]]
    return len(TAXONOMY), f"{kind}: {entry['family']}"


class Catalogue(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._entries: dict[str, Entry] = {}

    def body(self) -> ComposeResult:
        with Horizontal(classes="field"):
            yield Label("Search  ")
            yield Input(placeholder="a name, an author, a family or any word", compact=True)
        with Horizontal(classes="panes"):
            yield OptionList()
            with VerticalScroll(id="card"):
                yield Static(classes="block lead")
                yield from (Static(classes="block") for _ in range(3))

    def on_mount(self) -> None:
        self.entitle("Methods")
        self.attempt(self._open)

    async def _open(self) -> None:
        entries = await self.lab.ask(methods, plugins=self.lab.plugins)
        self._entries = {each["name"]: each for each in sorted(entries, key=_group)}
        self._search()

    @on(Input.Changed)
    def _search(self) -> None:
        words, options = self.query_one(Input).value.lower().split(), self.query_one(OptionList)

        def matches(entry: Entry) -> bool:
            parts = entry["name"], entry["summary"], entry["description"], entry["fidelity"]
            text = " ".join([*parts, entry["citation"] or "", _group(entry)[1]]).lower()
            return all(word in text for word in words)

        found = list(filter(matches, self._entries.values()))
        options.clear_options()
        for (_, title), members in groupby(found, _group):
            options.add_option(Option(plain(title, "bold"), disabled=True))
            options.add_options([Option(plain(f"  {e['name']}"), e["name"]) for e in members])
        self.entitle(f"Methods: {len(found)} of {len(self._entries)}")
        self.query_one("#card").display = bool(found)
        if found:
            best = next((each for each in found if [each["name"]] == words), found[0])
            options.highlighted = options.get_option_index(best["name"])

    def action_move(self, rows: int) -> None:
        options = self.query_one(OptionList)
        options.action_cursor_down() if rows > 0 else options.action_cursor_up()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        entry = self._entries[event.option_id or ""]
        settings = [
            (name, f"{meaning} Default: {default} ({allowed}).")
            for name, default, allowed, meaning in card.settings(entry)
        ]
        contents: tuple[RenderableType, ...] = (
            plain(f"{entry['name']}: {entry['summary']}"),
            facts(card.about(entry)),
            plain("\n\n".join(card.paragraphs(entry))),
            facts(settings),
        )
        for block, content in zip(
            self.query("#card Static").results(Static), contents, strict=True
        ):
            block.update(content)
        self.query_one("#card").scroll_home(animate=False)
