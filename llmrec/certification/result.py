"""What a certification returns, and how it is written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from llmrec.output import OutputFolder
from llmrec.report.bundle import REPORT, opened, write_bundle
from llmrec.report.document import Block, Document, Items, Section, Text

FORMAT = 1
CURVE, VERDICTS, SUMMARY = "curve.csv", "verdicts.csv", "certificate.json"
FILES = (CURVE, VERDICTS, SUMMARY, REPORT)
#: The largest budget, since the curve has a row for each.
MOST = 100


@dataclass(frozen=True, eq=False, repr=False)
class Certification:
    #: What is certified at each budget from 0.
    curve: pl.DataFrame
    #: A row for each instance; with PORE, for each user.
    verdicts: pl.DataFrame
    #: The settings, and in words the ``finding``, what is ``assumed`` and what is ``guaranteed``.
    summary: dict[str, Any]

    def __repr__(self) -> str:
        summary = self.summary
        terms = (f"{key.title()}: {' '.join(summary[key])}" for key in ("assumed", "guaranteed"))
        return "\n".join([summary["finding"], *terms])

    def document(self, sections: Mapping[str, list[Block]]) -> Document:
        summary = self.summary
        terms = [(key.title(), text) for key in ("assumed", "guaranteed") for text in summary[key]]
        notes = [("Data", text) for text in summary["notes"]]
        opening = Section("Finding", [Text(summary["finding"], "lead"), Items(terms, "caution")])
        body = [Section(title, blocks) for title, blocks in sections.items()]
        closing = Section("Protocol", [Items(notes)] if notes else [])
        return Document("Certificate", summary["data"], [opening, *body, closing])

    def write(
        self,
        folder: OutputFolder,
        sections: Mapping[str, list[Block]],
        others: Mapping[str, Callable[[Path], object]],
    ) -> None:
        tables = {CURVE: self.curve, VERDICTS: self.verdicts}
        write_bundle(folder, self.document(sections), tables, (SUMMARY, self.summary), others)


def open_certification(folder: Path) -> Certification:
    with opened(folder / SUMMARY, FORMAT, (CURVE, VERDICTS)) as summary:
        words = dict.fromkeys(("model", "class", "user", "item", "counter_example"), pl.String)
        curve, verdicts = (
            pl.read_csv(folder / name, schema_overrides=words, infer_schema_length=None, glob=False)
            for name in (CURVE, VERDICTS)
        )
        return Certification(curve, verdicts, summary)
