"""What an experiment found."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static, TabbedContent, TabPane

from llmrec.errors import OutputError
from llmrec.lab import experiments
from llmrec.lab.workspace import saved_request
from llmrec.terminal import plain
from llmrec.tui.screens.live import Live
from llmrec.tui.screens.page import Tabbed
from llmrec.tui.widgets.document import Scroll, document_widgets, figure_widgets
from llmrec.tui.widgets.lists import Lists
from llmrec.tui.widgets.sheet import Sheet

COLUMNS = {
    "data": ("Data", ""),
    "model": ("Model", ""),
    "threat": ("Threat", ""),
    "defense": ("Defence", ""),
    "ndcg@20": ("NDCG@20", ".4f"),
    "target_hr@50": ("Target HR@50", ".4f"),
    "robustness_improvement": ("RI", ".0%"),
    "note": ("", ""),
}
MEANINGS = {
    "ndcg@20": "NDCG@20, the accuracy, is {}.",
    "target_hr@50": "Target HR@50, the share of users who are shown a target, is {}.",
    "robustness_improvement": "RI, the share of the threat's effect that is removed, is {}.",
}


class Results(Tabbed):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("e", "export", "Export report"),
        Binding("r", "resume", "Run the rest"),
    ]

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._outcome: experiments.Outcome | None = None

    def body(self) -> ComposeResult:
        with TabbedContent():
            with TabPane("1 Table", id="table"):
                yield Static(id="verdict")
                yield Sheet("summary", "first")
                yield Static(id="detail")
            with TabPane("2 Plots", id="plots"):
                yield Scroll(classes="first")
            with TabPane("3 A user's lists", id="lists"):
                yield Lists(self._folder)
            with TabPane("4 Report", id="report"):
                yield Scroll(classes="first")

    def on_mount(self) -> None:
        self.entitle(f"Results in {self._folder}")
        self.query_one("#summary").focus()
        self.say("Opening…")
        self.attempt(self._open)

    async def _open(self) -> None:
        self._outcome = found = await self.lab.ask(experiments.outcome, self._folder)
        self.say("\n".join(found.problems))
        table = found.summary
        same = {name for name in ("data", "model") if table[name].n_unique() <= 1}
        same |= set() if table["attack"].any() else {"target_hr@50"}
        shown = {name: each for name, each in COLUMNS.items() if name not in same}
        best = table["note"].index_of("best") or 0
        self.query_one("#summary", Sheet).show(table, shown, best)
        self.refresh_bindings()
        self._fill()

    @on(Sheet.Moved, "#summary")
    def _explain(self, event: Sheet.Moved) -> None:
        row = event.row
        self.query_one("#verdict", Static).update(plain(row["verdict"]))
        lines = ["{model} on {data}, threat {threat}, defence {defense}:".format(**row)]
        lines += [
            text.format(_figure(row, name)) for name, text in MEANINGS.items() if _has(row, name)
        ]
        lines += [f"± is a 95% interval over {row['seeds']} seeds."] * (row["seeds"] > 1)
        self.query_one("#table #detail", Static).update(plain("\n".join(lines)))
        if isinstance(event, Sheet.Chosen):
            self.action_tab(2)

    @on(TabbedContent.TabActivated)
    def _fill(self) -> None:
        """Each tab is built when it is first seen."""
        active, found = self.query_one(TabbedContent).active, self._outcome
        if found is None or active == "table":
            return
        if active == "lists":
            if row := self.query_one("#summary", Sheet).row:
                self.query_one(Lists).show(
                    {k: row[k] for k in ("data", "model", "threat", "defense")}
                )
        elif not (scroll := self.query_one(f"#{active} Scroll", Scroll)).children:
            nothing = [Static("Plots need a threat, and a defence or an attack with fake users.")]
            plots = list(figure_widgets(found.plots)) or nothing
            widgets = plots if active == "plots" else document_widgets(found.document)
            self.attempt(lambda: scroll.show(widgets), active)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        running = any(job.out == self._folder and not job.ended.done() for job in self.lab.jobs)
        return action != "resume" or bool(self._outcome and self._outcome.problems and not running)

    def action_export(self) -> None:
        async def export() -> None:
            self.say("Writing the report…")
            page = await self.lab.ask(experiments.export, self._folder)
            self.say(f"The report is {page}, with Markdown, LaTeX and CSV beside it.")

        self.attempt(export, "export")

    def action_resume(self) -> None:
        async def resume() -> None:
            if (request := saved_request(self._folder, self.lab.plugins)) is None:
                raise OutputError("This run came from the command line. Repeat that command.")
            self.app.switch_screen(Live(request, self._folder))

        self.attempt(resume)


def _has(row: dict[str, Any], name: str) -> bool:
    return row[name] is not None and (name != "target_hr@50" or row["attack"])


def _figure(row: dict[str, Any], name: str) -> str:
    form, reach = COLUMNS[name][1], row[f"{name}_ci"]
    return f"{row[name]:{form}}" + ("" if reach is None else f" ± {reach:{form}}")
