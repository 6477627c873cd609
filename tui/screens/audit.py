"""Review an audit: its campaigns, its suspects and their histories. Mark those who are known."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import ClassVar

import polars as pl
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Label, Static, TabbedContent, TabPane

from llmrec.errors import LlmrecError
from llmrec.lab import audits
from llmrec.terminal import facts, plain
from llmrec.tui.screens.live import Live
from llmrec.tui.screens.page import Tabbed
from llmrec.tui.widgets.sheet import Sheet

#: Seconds for which the cursor must rest on an account before its history is fetched.
PAUSE = 0.08
WORDS = {1: "fake", 0: "genuine"}
USERS = {"user": ("Account", ""), "score": ("Score", ".2f"), "flagged": ("Flagged", "")}
USERS |= {"campaign": ("Campaign", ""), "mark": ("Your mark", ""), "reason": ("Reason", "")}
ITEMS = {"item": ("Item", ""), "score": ("Score", ".2f"), "flagged": ("Target", "")}
ITEMS |= {"direction": ("Direction", "")}
CAMPAIGNS = {"id": ("Campaign", ""), "size": ("Accounts", ","), "direction": ("Direction", "")}
CAMPAIGNS |= {"targets": ("Targets", "")}


class AuditReview(Tabbed):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "mark(1)", "Fake"),
        Binding("g", "mark(0)", "Genuine"),
        Binding("u", "mark(None)", "Unmark"),
        Binding("slash", "find", "Find"),
        Binding("r", "rerun", "Rerun", tooltip="Audit again, learning from the marks"),
    ]

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._review: audits.Review | None = None

    def body(self) -> ComposeResult:
        with TabbedContent():
            with TabPane("1 Campaigns"):
                yield Static(id="verdict")
                yield Sheet("campaigns", "first")
                with VerticalScroll(id="evidence"):
                    yield Static()
            with TabPane("2 Accounts", id="accounts"):
                with Horizontal(classes="field"):
                    yield Label("Find  ")
                    yield Input(placeholder="part of an id, or a campaign such as C1", compact=True)
                yield Sheet("users", "first")
                yield Static(id="detail")
                yield Sheet("history")
            with TabPane("3 Items"):
                yield Sheet("items", "first")

    def on_mount(self) -> None:
        self.entitle(f"Audit in {self._folder}")
        self.query_one("#campaigns").focus()
        self.say("Opening…")
        self.attempt(self._open)

    async def _open(self) -> None:
        self._review = found = await self.lab.ask(audits.review, self._folder, self.lab.plugins)
        self.say()
        self.query_one("#verdict", Static).update(plain(found.finding[0]))
        self.query_one("#evidence Static", Static).update(plain("\n".join(found.finding[1:])))
        rows = [
            {key: each[key] for key in CAMPAIGNS} | {"targets": ", ".join(each["targets"])}
            for each in found.campaigns
        ]
        self.query_one("#campaigns", Sheet).show(pl.DataFrame(rows, list(CAMPAIGNS)), CAMPAIGNS)
        self.query_one("#campaigns").styles.height = len(rows) + bool(rows)
        self.query_one("#items", Sheet).show(found.items, ITEMS)
        self._filter()

    @on(Sheet.Moved, "#campaigns")
    def _campaign(self, event: Sheet.Moved) -> None:
        assert self._review
        own = next(each for each in self._review.campaigns if each["id"] == event.row["id"])
        columns = (own[key] for key in ("targets", "titles", "accounts_on_target", "audiences"))
        targets = [
            f"{item}{f' ({title})' if title else ''}: {theirs:,} of its {everyone:,} accounts"
            for item, title, theirs, everyone in zip(*columns, strict=True)
        ]
        rows = [("Evidence", "\n".join(own["evidence"])), ("Targets", "\n".join(targets))]
        rows += (
            [("When", " to ".join(t[:10] for t in own["window"].values()))] if own["window"] else []
        )
        rows += [
            ("Next", "Enter lists its accounts."),
            ("Note", "\n".join(self._review.finding[1:])),
        ]
        self.query_one("#evidence Static", Static).update(facts(rows))
        if isinstance(event, Sheet.Chosen):
            self.query_one(Input).value = own["id"]
            self.action_tab(1)

    @on(Input.Changed)
    def _filter(self) -> None:
        if (found := self._review) is None:
            return
        users, wanted = found.users, self.query_one(Input).value.strip()
        if any(each["id"] == wanted for each in found.campaigns):
            users = users.filter((pl.col("campaign") == wanted) | (pl.col("user") == wanted))
        elif wanted:
            users = users.filter(pl.col("user").str.contains(wanted, literal=True))
        words = {user: WORDS[label] for user, label in found.marks.items()}
        mark = pl.col("user").replace_strict(words, default="", return_dtype=pl.String)
        self.query_one("#users", Sheet).show(users.with_columns(mark=mark), USERS, 0)
        if users.is_empty():
            self.query_one("#detail", Static).update("No account matches.")
            self.query_one("#history", Sheet).show(pl.DataFrame())

    def on_input_submitted(self) -> None:
        self.query_one("#users").focus()

    @on(Sheet.Moved, "#users")
    def _account(self, event: Sheet.Moved) -> None:
        found, row, sheet = self._review, event.row, self.query_one("#history", Sheet)
        assert found
        place = f"{event.sheet.cursor + 1:,} of {len(event.sheet.frame):,}"
        text = f"{row['user']} ({place}): {row['reason'] or 'Nothing stands out.'}"
        self.query_one("#detail", Static).update(plain(text), layout=False)
        sheet.show(sheet.frame.clear())

        async def fetch() -> None:
            await asyncio.sleep(PAUSE)
            events = await self.lab.ask(audits.history, found.request, row["user"])
            targets = {item for each in found.campaigns for item in each["targets"]}
            star = pl.when(pl.col("item").is_in(targets)).then(pl.lit("★ target"))
            events = events.select(star.alias(" "), pl.all()).sort(
                " ", nulls_last=True, maintain_order=True
            )
            sheet.show(events, cursor=0)

        self.attempt(fetch, "history")

    @on(TabbedContent.TabActivated)
    def _rebind(self) -> None:
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "mark" or self.query_one(TabbedContent).active == "accounts"

    def action_find(self) -> None:
        self.query_one(TabbedContent).active = "accounts"
        self.query_one(Input).focus()

    def action_mark(self, label: int | None) -> None:
        sheet = self.query_one("#users", Sheet)
        if not self._review or not (row := sheet.row):
            return
        marks = {user: each for user, each in self._review.marks.items() if user != row["user"]}
        marks |= {} if label is None else {row["user"]: label}
        try:
            audits.save_marks(self._folder, marks)
        except LlmrecError as error:
            self.say(str(error), error=True)
            return
        self._review = self._review._replace(marks=marks)
        sheet.amend("mark", "" if label is None else WORDS[label])
        sheet.action_move(label is not None)
        self.say(f"Saved in {self._folder / audits.MARKS}: {len(marks):,} marked.")

    def action_rerun(self) -> None:
        if self._review and (request := self._review.request):
            self.app.switch_screen(Live(audits.with_marks(request, self._folder), self._folder))
        elif self._review:
            self.say(f"This audit was made in Python. Give it labels={audits.MARKS!r}.", error=True)
