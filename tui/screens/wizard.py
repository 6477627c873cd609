"""A request, step by step. Every step keeps what was typed for as long as the wizard is open."""

from __future__ import annotations

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Static

from llmrec.lab.requests import Experiment, Request
from llmrec.lab.workspace import SPEC, save_request
from llmrec.tui.screens.live import Live
from llmrec.tui.screens.page import Page
from llmrec.tui.widgets.data_step import DataStep
from llmrec.tui.widgets.method_step import MethodStep, Question
from llmrec.tui.widgets.review_step import ReviewStep
from llmrec.tui.widgets.steps import Draft, Step

_MODEL = "The recommender that is trained and attacked. mf is a quick, usual choice."
_THREATS = (
    "What goes wrong with the training data: fake users who push some items, or natural noise. "
    "A clean run is always added."
)
_DEFENSES = "What should keep the model sound. Each is compared with no defence at all."
_DETECTOR = "How accounts are scored. auto needs no labels, and uses whatever the log has."
_PROOF = (
    "With none chosen, a factorization machine is certified against changed features; robust-fm "
    "hardens it first. pore certifies lists against fake users."
)
QUESTIONS = {
    "run": [
        Question("Model", _MODEL, "models", False, "model", ("mf",)),
        Question("Threats", _THREATS, "threats", False, "threat", ("bandwagon",)),
        Question("Defences", _DEFENSES, "defenses", False, "defense"),
    ],
    "detect": [Question("Detector", _DETECTOR, "method", True, "defense", ("auto",), "detection")],
    "redteam": [
        Question("Model", _MODEL, "model", True, "model", ("mf",)),
        Question("Defences", _DEFENSES, "defenses", False, "defense"),
    ],
    "certify": [Question("Proof", _PROOF, "defense", True, "defense", only="certified")],
}
NAMES = {"run": "Experiment", "detect": "Audit", "redteam": "Red team", "certify": "Certify"}


class Wizard(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+n", "next", "Next"),
        Binding("ctrl+s", "save", "Save spec"),
        Binding("ctrl+y", "copy", "Copy command"),
    ]

    def __init__(self, kind: type[Request]) -> None:
        super().__init__()
        draft, questions = Draft(kind), QUESTIONS[kind.verb]
        self._kind, self._place = kind, 0
        self._review = ReviewStep(draft, {each.field for each in questions})
        asking = (MethodStep(each, draft) for each in questions)
        self._steps: list[Step] = [DataStep(draft), *asking, self._review]

    def body(self) -> ComposeResult:
        yield Static(id="meaning")
        yield from self._steps
        with Horizontal(id="buttons"):
            yield Button("Back", id="back", compact=True, action="screen.back")
            yield Button("Next", "primary", id="next", compact=True, action="screen.next")

    def on_mount(self) -> None:
        self._turn(0)

    def _turn(self, place: int) -> None:
        self._place, now = place, self._steps[place]
        self.workers.cancel_node(self)
        for step in self._steps:
            step.display = step is now
        trail = (f"[{step.title}]" if step is now else step.title for step in self._steps)
        self.entitle(f"{NAMES[self._kind.verb]}:  {'  '.join(trail)}")
        self.query_one("#meaning", Static).update(now.meaning)
        self.query_one("#next", Button).label = "Run" if now is self._review else "Next"
        self.say()
        self.refresh_bindings()
        self.attempt(now.enter, "enter")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        last = self._steps[self._place] is self._review
        return {"copy": last, "save": last and self._kind is Experiment}.get(action, True)

    def action_next(self) -> None:
        async def advance() -> None:
            await self._steps[self._place].leave()
            if self._steps[self._place] is self._review:
                self.app.push_screen(Live(*self._review.request()))
            else:
                self.call_later(self._turn, self._place + 1)

        self.attempt(advance)

    def action_back(self) -> None:
        if self._place:
            self._turn(self._place - 1)
        else:
            super().action_back()

    def action_save(self) -> None:
        async def save() -> None:
            request, out = self._review.request()
            await self.lab.ask(save_request, request, out)
            self.say(f"Saved as {out / SPEC}. Give it to `llmrec run`.")

        self.attempt(save)

    def action_copy(self) -> None:
        async def copy() -> None:
            request, out = self._review.request()
            self.app.copy_to_clipboard(request.command(out))
            self.say("The command is on the clipboard, if this terminal allows that.")

        self.attempt(copy)
