"""The tables and curves of a certificate. The terminal and the page show the same tables."""

import polars as pl

from llmrec.certification.result import Certification
from llmrec.report.chart import Chart, Panel, Point, Series
from llmrec.report.document import Block, Table, gallery, listing

EXAMPLES = 10


def table(found: Certification) -> Table:
    curve, summary = found.curve, found.summary
    if "fakes" in curve:
        headings = [
            "Fake users",
            *(f"Certified {m}@{summary['k']}" for m in ("precision", "recall")),
        ]
        rows = [[str(fakes), f"{p:.4f}", f"{r:.4f}"] for fakes, p, r in curve.rows()]
        return listing("What every attack leaves", dict.fromkeys(headings, 0.0), rows)
    classes = [each for each in curve["class"].unique(maintain_order=True) if each != "all"]
    rows = []
    for (model, budget), part in curve.group_by("model", "budget", maintain_order=True):
        certified = dict(part.select("class", "certified_accuracy").rows())
        whole = part.filter(pl.col("class") == "all").row(0, named=True)
        shares = (f"{whole[key]:.2%}" for key in ("not_robust", "undecided"))
        rows.append([model, str(budget), *(f"{certified[c]:.3f}" for c in classes), *shares])
    widths = dict.fromkeys(["Budget", *map(str.title, classes), "Not robust", "Undecided"], 0.0)
    return listing("Certified accuracy by class, and verdicts", {"Model": 0.3} | widths, rows)


def examples(found: Certification, most: int = EXAMPLES) -> Table | None:
    """The surest correct predictions that were broken."""
    if "counter_example" not in found.verdicts:
        return None
    broken = found.verdicts.filter(pl.col("label") == pl.col("predicted"), verdict="not robust")
    shown = broken.sort(pl.col("score").abs(), descending=True, maintain_order=True).head(most)
    where = ("user", "item") if "user" in shown else ("line",)
    rows = [
        [
            ", ".join(f"{key} {row[key]}" for key in where),
            f"{row['score']:+.2f}",
            row["counter_example"],
        ]
        for row in shown.to_dicts()
    ]
    widths = {"Instance": 0.2, "Score": 0, "What changes its class": 0.6}
    return listing("The surest predictions that can be flipped", widths, rows) if rows else None


def sections(found: Certification) -> dict[str, list[Block]]:
    curve, budget, broken = found.curve, found.summary["budget"], examples(found)
    if "fakes" in curve:
        lines = [Series(c.replace("_", " "), _points(curve, "fakes", c)) for c in curve.columns[1:]]
        label, drawn = "Fake users", {"Certified precision and recall": lines}
    else:
        label = "Flipped features" if found.summary["change"] == "flip" else "Replaced fields"
        drawn = {
            f"Certified accuracy: {word}": [
                Series(model, _points(line, "budget", "certified_accuracy"))
                for (model,), line in part.group_by("model", maintain_order=True)
            ]
            for (word,), part in curve.group_by("class", maintain_order=True)
            if word != "all"
        }
    ticks = {float(each): str(each) for each in range(budget + 1)}
    figures = [
        (f"{caption}.", Chart(label, [Panel("Certified ↑", series)], ticks, joined=True))
        for caption, series in drawn.items()
        if budget
    ]
    return {
        "Against the budget": [*gallery("curve", figures, len(figures)), table(found)],
        "Counter-examples": [broken] if broken else [],
    }


def _points(rows: pl.DataFrame, x: str, y: str) -> list[Point]:
    return [Point(*row) for row in rows.select(x, y).rows()]
