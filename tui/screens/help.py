"""The keys of the screen below, and the words that results use."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from llmrec.terminal import facts

EVERYWHERE = {
    "tab, shift+tab": "Move between the parts of a screen. The mouse works too.",
    "^p": "Search the commands",
    "^t": "Light or dark theme",
}
WORDS = {
    "Threat": "An attack by fake users, or natural noise such as misclicks.",
    "Target": "An item that an attack pushes.",
    "NDCG@20": "Accuracy: how near the top of the lists users' held-out items come.",
    "Target HR@50": "An attack's success: the share of real users whose top 50 has a target.",
    "RI": "Robustness Improvement: the share of a threat's effect that a defence removes.",
    "Did not bite": "The threat moved the model no more than chance does, so it proves nothing.",
    "Collapsed": "Less accurate than recommending best-sellers. That is not robustness.",
    "Seed, cell": "A seed repeats a fit with other random choices. A cell is one model, threat, "
    "defence and seed.",
    "Campaign": "Accounts that act together on the same items.",
    "Fidelity": "checked against its paper, reconstructed from an outline, or original.",
}


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,f1,question_mark", "dismiss", "Close")]

    def compose(self) -> ComposeResult:
        keys = {
            self.app.get_key_display(each.binding): each.binding.tooltip or each.binding.description
            for each in self.app.screen_stack[-2].active_bindings.values()
            if each.binding.show or each.binding.tooltip
        }
        with VerticalScroll() as box:
            box.border_title, box.border_subtitle = "Help", "esc closes"
            for title, rows in {"Keys": keys | EVERYWHERE, "Words": WORDS}.items():
                yield Static(title, classes="heading")
                yield Static(facts(rows.items()))
