"""A finished red team or certificate, ready to be shown. Call these through a ``Child``."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from llmrec.report.document import Document


class Findings(NamedTuple):
    document: Document
    #: Every trial, or every verdict.
    rows: pl.DataFrame


def red_team(folder: Path) -> Findings:
    from llmrec.redteaming.findings import open_redteam
    from llmrec.redteaming.sections import document

    found = open_redteam(folder)
    shown = "defense", "attack", "fakes", "seed", "stage", "exposure", "caught", "message"
    return Findings(document(found), found.trials.select(shown))


def certificate(folder: Path) -> Findings:
    from llmrec.certification.result import open_certification
    from llmrec.certification.sections import sections

    found = open_certification(folder)
    return Findings(found.document(sections(found)), found.verdicts)
