"""Accuracy against robustness: one point for each defence."""

from llmrec.experiments.summary import CONFIDENCE, NDCG, SETTING, TARGET_HR
from llmrec.registry.choice import NONE
from llmrec.report.chart import MARKERS, Chart, Panel, Point, Series
from llmrec.report.document import Section, Text, gallery
from llmrec.report.view import Row, View, grouped, named, setting

MARKS = (
    f"Bars are {CONFIDENCE:.0%} intervals, and may run off the frame. A hollow marker is a "
    "collapsed model."
)


def tradeoff(view: View) -> Section:
    cases = grouped((row for row in drawable(view) if row["threat"] != NONE), *SETTING).values()
    ordered = sorted((rows for rows in cases if len(rows) > 1), key=lambda rows: not rows[0]["bit"])
    blocks = gallery("tradeoff", [_chart(view, rows) for rows in ordered], view.most_figures)
    return Section("Accuracy against robustness", blocks and [*blocks, Text(MARKS, "note")])


def drawable(view: View) -> list[Row]:
    """A measure can be undefined: target HR is, when every user already has the targets."""
    return [
        row
        for row in view.rows
        if None not in (row[NDCG], row[TARGET_HR if row["attack"] else f"{NDCG}_clean"])
    ]


def leading(rows: list[Row]) -> tuple[list[Row], str]:
    """As many rows as there are markers, in their own order, and a remark if some are left out."""
    if len(rows) <= len(MARKERS):
        return rows, ""

    def rank(place: int) -> tuple[bool, bool, float, float]:
        row = rows[place]
        gain = row["robustness_improvement"] or 0
        return row["defense"] != NONE, bool(row["collapsed"]), -gain, -(row[NDCG] or 0)

    kept = sorted(sorted(range(len(rows)), key=rank)[: len(MARKERS)])
    return [rows[place] for place in kept], f" The leading {len(kept)} of {len(rows)} are shown."


def popularity_rule(rows: list[Row]) -> tuple[str, float] | None:
    """Only if a model fell below it: otherwise it would squeeze the points together."""
    levels = [row[f"{NDCG}_popularity"] for row in rows if row["collapsed"]]
    return ("popularity", max(levels)) if levels else None


def _chart(view: View, rows: list[Row]) -> tuple[str, Chart]:
    first, (rows, remark) = rows[0], leading(rows)
    if first["attack"]:
        x, y, corner = NDCG, TARGET_HR, "upper right" if first["nuke"] else "lower right"
        across = "NDCG@20 under attack (higher is better)"
        up = f"Target HR@50 ({'higher' if first['nuke'] else 'lower'} is better)"
    else:
        x, y, corner = f"{NDCG}_clean", NDCG, "upper right"
        across, up = "NDCG@20 without noise (higher is better)", "NDCG@20 under noise"
    series = [
        Series(
            named(row, "defense"),
            [Point(row[x], row[y], row[f"{x}_ci"], row[f"{y}_ci"], bool(row["collapsed"]))],
        )
        for row in rows
    ]
    reading = "The threat did not bite." if view.did_not_bite(first) else f"Best is {corner}."
    caption = f"{view.caption(setting(first), first)} {reading}{remark}"
    rule = popularity_rule(rows)
    panel = Panel(up, series, None if first["attack"] else rule)
    chart = Chart(across, [panel], rule=rule if first["attack"] else None)
    return caption, view.labelled(chart, first)
