"""Curves over each swept setting, with accuracy under the attack's success."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from llmrec.experiments.summary import NDCG, TARGET_HR
from llmrec.report.chart import Chart, Panel, Point, Series
from llmrec.report.document import Section, Text, gallery
from llmrec.report.sections.tradeoff import MARKS, drawable, leading, popularity_rule
from llmrec.report.sweeps import Sweep, find_sweeps, is_number, spell
from llmrec.report.view import Row, View, grouped, named

#: For each swept axis: the one that a figure holds fixed, and the one that makes its series.
LAYOUTS = {
    "threat": ("model", "defense"),
    "defense": ("model", "threat"),
    "model": ("threat", "defense"),
}


def curves(view: View) -> Section:
    """The axes take turns, so that a cap on figures leaves some of each."""
    turns = zip_longest(*(_charts(view, axis) for axis in LAYOUTS))
    blocks = gallery("curve", list(filter(None, chain(*turns))), view.most_figures)
    return Section("Swept settings", blocks and [*blocks, Text(MARKS, "note")])


def _charts(view: View, axis: str) -> Iterator[tuple[str, Chart]]:
    by_text = grouped(drawable(view), axis)
    for sweep in find_sweeps((text for (text,) in by_text), view.grid["settings"]):
        swept = (row for text in sweep.values for row in by_text[text,])
        for rows in grouped(swept, "data", LAYOUTS[axis][0]).values():
            if len({row[axis] for row in rows}) > 1:
                yield _chart(view, axis, sweep, rows)


def _chart(view: View, axis: str, sweep: Sweep, rows: list[Row]) -> tuple[str, Chart]:
    held, across = LAYOUTS[axis]
    joined = all(map(is_number, sweep.values.values()))
    places = {text: value if joined else n for n, (text, value) in enumerate(sweep.values.items())}
    lines = grouped(rows, across)
    ends, remark = leading([line[-1] for line in lines.values()])

    def series(end: Row, name: str) -> Series:
        points = [
            Point(places[row[axis]], row[name], None, row[f"{name}_ci"], bool(row["collapsed"]))
            for row in lines[end[across],]
        ]
        plain = view.undefended(end) if axis == "defense" else None
        return Series(named(end, across), points, plain[name] if plain else None)

    panels = [Panel("NDCG@20 ↑", [series(end, NDCG) for end in ends], popularity_rule(rows))]
    if attacked := [series(end, TARGET_HR) for end in ends if end["attack"]]:
        panels.insert(0, Panel("Target HR@50 ↓", attacked))
    fixed = f" ({', '.join(sweep.fixed)})" if sweep.fixed else ""
    subject = f"{sweep.method}{fixed} over {sweep.setting}, with {named(rows[0], held)}"
    caption = view.caption(subject, rows[0]) + remark
    if axis == "defense":
        caption += " Dotted levels are the undefended model's."
    if idle := dict.fromkeys(row["threat"] for row in rows if view.did_not_bite(row)):
        caption += f" Did not bite: {'; '.join(idle)}."
    ticks = {places[text]: spell(value) for text, value in sweep.values.items()}
    chart = Chart(f"{sweep.method}: {sweep.setting}", panels, ticks, joined)
    return caption, view.labelled(chart, rows[0], across)
