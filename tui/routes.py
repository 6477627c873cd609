"""Which screen a task begins with, and which shows its result."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from llmrec.lab.requests import REQUESTS, Experiment
from llmrec.tui.screens.audit import AuditReview
from llmrec.tui.screens.catalogue import Catalogue
from llmrec.tui.screens.chat import Chat
from llmrec.tui.screens.findings import Findings
from llmrec.tui.screens.live import Live
from llmrec.tui.screens.page import Page
from llmrec.tui.screens.past import PastRuns
from llmrec.tui.screens.results import Results
from llmrec.tui.screens.wizard import Wizard

if TYPE_CHECKING:
    from llmrec.tui.app import Lab


def first_screen(task: str, lab: Lab) -> Page:
    if task == "demonstration":
        return Live(Experiment.demonstration(lab.plugins), lab.workspace / task)
    if task in REQUESTS:
        return Wizard(REQUESTS[task])
    others: dict[str, type[Page]] = {"methods": Catalogue, "past": PastRuns, "agent": Chat}
    return others[task]()


def result_screen(verb: str, folder: Path) -> Page:
    if verb == "run":
        return Results(folder)
    return AuditReview(folder) if verb == "detect" else Findings(verb, folder)
