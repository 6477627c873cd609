"""The first screen."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import Screen
from textual.widgets import Footer, OptionList, Static
from textual.widgets.option_list import Option

TASKS = {
    "demonstration": (
        "Run the demonstration",
        "Fake users attack a made-up shop, and four defences fight back.",
    ),
    "run": ("Start an experiment", "Attack a model on your data, and see which defence works."),
    "detect": ("Audit a log", "Find the fake accounts, what they push, and why they look fake."),
    "redteam": ("Red-team a model", "Find the fewest fake accounts that game it."),
    "certify": ("Certify a model", "Prove what a small attack cannot change."),
    "methods": ("Browse the methods", "Every model, threat and defence, with its source."),
    "past": ("Reopen a past run", "Results in and below this folder."),
    "agent": ("Ask the agent", "A language model answers your question with these tools."),
}


class Home(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(str(number), f"app.start('{task}')", title, show=False)
        for number, (task, (title, _)) in enumerate(TASKS.items(), 1)
    ]

    def compose(self) -> ComposeResult:
        with Vertical(id="welcome"):
            yield Static("llmrec", id="name")
            yield Static(
                "Can your recommender be gamed, who is gaming it, and which defence works?"
            )
            yield OptionList(
                *(
                    Option(Text.assemble((f" {n}  {title}", "bold"), f"\n    {meaning}"), task)
                    for n, (task, (title, meaning)) in enumerate(TASKS.items(), 1)
                )
            )
            yield Static("Press Enter, or a number. Attacks are simulated on a copy of the data.")
        yield Footer(compact=True)

    async def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        await self.run_action(f"app.start('{event.option_id}')")
