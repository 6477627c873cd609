"""A finished or interrupted experiment, ready to be shown. Call these through a ``Child``."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from llmrec.report.chart import Chart, Panel, Point, Series
from llmrec.report.document import Document, Figure

if TYPE_CHECKING:
    from llmrec.report.view import Row, View

#: The most figures of one kind.
FIGURES = 12


class Outcome(NamedTuple):
    #: ``Results.summary`` with each row's ``verdict``, and a ``note``: best, collapsed or none.
    summary: pl.DataFrame
    plots: list[Figure]
    document: Document
    #: In words: cells that failed, were skipped or were not reached.
    problems: list[str]
    pending: int


def outcome(folder: Path) -> Outcome:
    from llmrec.experiments.results import open_results
    from llmrec.report.sections import compose, finding
    from llmrec.report.view import View

    results = open_results(folder)
    view = View(results, FIGURES)
    verdicts = {(each.data, each.model, each.threat): each.text for each in results.verdicts}
    texts, notes = [], []
    for row in view.rows:
        texts.append(
            verdicts.get((row["data"], row["model"], row["threat"]), finding.headline(view))
        )
        notes.append("best" if view.is_best(row) else "collapsed" if row["collapsed"] else "")
    summary = results.summary.with_columns(
        verdict=pl.Series(texts, dtype=pl.String), note=pl.Series(notes, dtype=pl.String)
    ).sort(pl.col("threat") == "none", maintain_order=True)
    unfinished = results.table.filter(pl.col("status") != "ok")
    counts = unfinished.group_by("status", "message", maintain_order=True).len()
    problems = [f"{count:,} {status}: {message}" for status, message, count in counts.rows()]
    problems += [f"{results.pending:,} cells have not run yet."] * bool(results.pending)
    document = compose(view)
    plots = [each for each in document.figures if each.name.startswith(("tradeoff", "curve"))]
    plots += list(_budgets(view))[:FIGURES]
    return Outcome(summary, plots, document, problems, results.pending)


def _budgets(view: View) -> Iterator[Figure]:
    """Exposure against the number of fakes, from none to each size that was run."""
    from llmrec.experiments.summary import TARGET_HR
    from llmrec.report.sections.tradeoff import drawable, leading
    from llmrec.report.view import grouped, named

    def family(row: Row) -> str:
        (part,) = view.grid["settings"][row["threat"]]
        return repr([part["name"], {k: v for k, v in part["settings"].items() if k != "size"}])

    attacked = (row | {"family": family(row)} for row in drawable(view) if row["fakes"])
    for rows in grouped(
        (row for row in attacked if row["attack"]), "data", "model", "family"
    ).values():
        lines = grouped(sorted(rows, key=lambda row: row["fakes"]), "defense")
        ends, remark = leading([line[-1] for line in lines.values()])
        series = []
        for end in ends:
            points = [Point(row["fakes"], row[TARGET_HR]) for row in lines[end["defense"],]]
            series.append(
                Series(named(end, "defense"), [Point(0, end[f"{TARGET_HR}_clean"] or 0), *points])
            )
        chart = Chart("Fake accounts", [Panel("Target HR@50", series)], joined=True)
        subject = f"Exposure against budget: {rows[0]['model']} under {rows[0]['threat']}"
        advice = " For more points, sweep the threat: size=[0.01,0.02,0.05]."
        caption = view.caption(subject, rows[0]) + remark + advice * (len(series[0].points) == 2)
        yield Figure("budget", caption, view.labelled(chart, rows[0]))


def export(folder: Path, out: Path | None = None) -> Path:
    """Write the report in every format, and give its page."""
    from llmrec.report import write_report

    return write_report(folder, out)[0]
