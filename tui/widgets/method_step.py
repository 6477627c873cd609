"""Choose methods of one kind, and their settings."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Input, Label, OptionList, Static
from textual.widgets.option_list import Option

from llmrec.errors import MethodError
from llmrec.lab import choosing
from llmrec.registry.catalogue import Entry, Kind, methods
from llmrec.registry.syntax import Term, split_words
from llmrec.terminal import plain
from llmrec.tui.widgets.form import Form
from llmrec.tui.widgets.steps import Draft, Step

#: Seconds for which the highlight must rest on a method before its form is built.
PAUSE = 0.08


class Question(NamedTuple):
    title: str
    meaning: str
    #: The field of the request, and whether it takes one METHOD only.
    field: str
    single: bool
    kind: Kind
    #: What is chosen at first.
    usual: tuple[str, ...] = ()
    #: ``detection`` or ``certified``, to offer only such defences.
    only: str | None = None


class Choices(OptionList):
    BINDINGS = [Binding("space", "select", "Choose", key_display="space")]  # noqa: RUF012


class MethodStep(Step):
    def __init__(self, question: Question, draft: Draft) -> None:
        super().__init__(question.title, question.meaning, draft)
        self._question, self._chosen = question, list(question.usual)
        self._entries: dict[str, Entry] = {}
        self._obstacles: dict[str, str] = {}
        self._settings: dict[str, dict[str, str]] = defaultdict(dict)
        self._highlighted = self._shown = ""

    def compose(self) -> ComposeResult:
        with Horizontal(classes="panes"):
            yield Choices()
            yield Form()
        with Horizontal(classes="field"):
            yield Label("Or type  ")
            yield Input(
                placeholder="name:key=value, as on the command line", id="typed", compact=True
            )
        yield Static(id="chosen")

    @property
    def texts(self) -> list[str]:
        typed = split_words(self.query_one("#typed", Input).value)
        ticked = [str(Term(name, self._settings[name])) for name in self._chosen]
        return (typed or ticked) if self._question.single else ticked + typed

    async def enter(self) -> None:
        lab, question, values = self.page.lab, self._question, self.draft.values
        self.query_one(Choices).focus()
        if not self._entries:
            entries = [
                e for e in await lab.ask(methods, plugins=lab.plugins) if e["kind"] == question.kind
            ]
            if question.only == "detection":
                able = await lab.ask(choosing.detectors, lab.plugins)
                entries = [each for each in entries if each["name"] in able]
            elif question.only:
                entries = [each for each in entries if each["family"] == question.only]
            self._list(entries)
        self._obstacles = {}
        if self.draft.is_log:
            models = list(values.get("models") or filter(None, [values.get("model")]))
            asked = (
                values["data"],
                values["read"],
                question.kind,
                models * (question.kind != "model"),
            )
            self._obstacles = await lab.ask(choosing.obstacles, *asked, lab.plugins)
            self._mark()
            if self._shown in self._obstacles:
                self.page.attempt(self._describe, "describe")

    async def leave(self) -> None:
        await self._check()
        field, single = self._question.field, self._question.single
        self.draft.values[field] = self.texts[0] if single and self.texts else self.texts
        if not self.texts:
            del self.draft.values[field]

    async def _check(self) -> None:
        question, texts, lab = self._question, self.texts, self.page.lab
        if question.single and texts[1:]:
            raise MethodError(f"Choose one, and not {len(texts)}.")
        await lab.ask(choosing.check, texts, question.kind, question.single, lab.plugins)
        for text in texts:
            if reason := self._obstacles.get(text.partition(":")[0]):
                raise MethodError(reason)
        self.page.say()

    def _list(self, entries: list[Entry]) -> None:
        usual = {e["family"] for e in entries if e["name"] in self._question.usual}
        entries.sort(key=lambda each: (each["family"] not in usual, each["family"]))
        self._entries, choices = {each["name"]: each for each in entries}, self.query_one(Choices)
        for family, members in groupby(entries, lambda each: each["family"]):
            choices.add_option(Option(plain(family.upper()), disabled=True))
            choices.add_options([Option("", each["name"]) for each in members])
        choices.highlighted = choices.get_option_index(next(iter([*self._chosen, *self._entries])))
        self._mark()

    def _mark(self) -> None:
        ticks = ("( )", "(•)") if self._question.single else ("[ ]", "[x]")
        for name in self._entries:
            blocked = name in self._obstacles
            tick = " - " if blocked and name not in self._chosen else ticks[name in self._chosen]
            prompt = plain(f"{tick} {name}", "dim italic" if blocked else "")
            self.query_one(Choices).replace_option_prompt(name, prompt)
        self._summarise()

    def _summarise(self) -> None:
        try:
            texts = "  ".join(self.texts) or "none"
        except MethodError:
            return
        self.query_one("#chosen", Static).update(plain(f"Chosen   {texts}"))

    def _changed(self) -> None:
        self._mark()
        self.page.attempt(self._check, "check")

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        self._highlighted = event.option_id or ""
        self.page.attempt(self._describe, "describe")

    async def _describe(self) -> None:
        await asyncio.sleep(PAUSE)
        entry = self._entries[name := self._highlighted]
        opening = [Static(plain(f"{name}: {entry['summary']}"), classes="block lead")]
        if reason := self._obstacles.get(name):
            opening.append(Static(plain(f"Cannot run here: {reason}"), classes="block warning"))
        self._shown = name
        await self.query_one(Form).show(entry["settings"], self._settings[name], opening=opening)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if (name := event.option_id or "") in self._chosen:
            self._chosen.remove(name)
        elif reason := self._obstacles.get(name):
            self.page.say(reason, error=True)
            return
        else:
            self._choose(name)
        self._changed()

    def _choose(self, name: str) -> None:
        self._chosen = (
            [name] if self._question.single else list(dict.fromkeys([*self._chosen, name]))
        )

    def on_form_changed(self) -> None:
        self._choose(self._shown)
        self._changed()

    @on(Input.Changed, "#typed")
    def _typed(self) -> None:
        self._summarise()
        self.page.attempt(self._check, "check")

    @on(Input.Submitted, "#typed")
    def _submitted(self) -> None:
        self.page.action_next()
