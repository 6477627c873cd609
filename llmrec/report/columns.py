"""Tables of summary rows. A column is a heading, and the way from a row to its cell."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from llmrec.experiments.summary import NDCG
from llmrec.registry.choice import NONE
from llmrec.report.document import Cell, Group, Heading, Table
from llmrec.report.view import Row, View, counted, grouped, named, setting, significant

EMPTY = Cell("\N{EN DASH}")


class Column(NamedTuple):
    heading: Heading
    cell: Callable[[Row], Cell]


def number(value: float, form: str) -> str:
    return format(value, form).replace("-", "\N{MINUS SIGN}")


def measure(
    name: str,
    title: str,
    aside: str = "",
    form: str = ".4f",
    beside: Callable[[Row], str | None] = lambda _: None,
) -> Column:
    """The mean, its interval, and whatever ``beside`` adds."""
    interval = f"{name}_ci"

    def cell(row: Row) -> Cell:
        if row[name] is None:
            return EMPTY
        asides = () if row[interval] is None else (f"±{row[interval]:{form}}",)
        extra = beside(row)
        return Cell(number(row[name], form), (*asides, extra) if extra else asides)

    return Column(Heading(title, aside), cell)


def p_value(name: str, aside: str) -> Column:
    def cell(row: Row) -> Cell:
        if row["defense"] == NONE or (row[name] is None and row["seeds"] > 1):
            return EMPTY
        if (p := row[name]) is None:
            return EMPTY._replace(asides=("too few", "seeds"))
        return Cell("<0.001" if p < 0.001 else f"{p:.3f}", () if significant(p) else ("unsure",))

    return Column(Heading("p", aside), cell)


def ratio(view: View, row: Row, name: str) -> float | None:
    """A defended row's mean over the undefended one's."""
    plain = view.undefended(row)
    if plain is None or plain is row or not plain[name] or row[name] is None:
        return None
    return float(row[name] / plain[name])


ACCURACY = measure(NDCG, "NDCG@20", "↑")


def table(view: View, caption: str, rows: Iterable[Row], columns: Sequence[Column]) -> Table:
    """A row for each defence, in a group for each model and threat."""
    groups = []
    for members in grouped(rows, "model", "threat").values():
        seeds = max(row["seeds"] for row in members)
        cells = [[_defence(view, r, seeds), *(c.cell(r) for c in columns)] for r in members]
        groups.append(Group(setting(members[0]), _remark(view, members[0], seeds), cells))
    headings = [Heading("Defence", width=0.16), *(column.heading for column in columns)]
    return Table(caption, headings, groups)


def tables(view: View, caption: str, rows: Iterable[Row], columns: Sequence[Column]) -> list[Table]:
    """One for each data set."""
    return [
        table(view, f"{caption}. Data: {view.data(data)}.", part, columns)
        for (data,), part in grouped(rows, "data").items()
    ]


def _defence(view: View, row: Row, seeds: int) -> Cell:
    best = view.is_best(row)
    marks = {
        "best": best,
        "collapsed": row["collapsed"],
        f"only {counted(row['seeds'], 'seed')}": row["seeds"] < seeds,
    }
    return Cell(named(row, "defense"), tuple(mark for mark in marks if marks[mark]), best)


def _remark(view: View, row: Row, seeds: int) -> str:
    remarks = [counted(seeds, "seed")]
    if view.did_not_bite(row):
        remarks.insert(0, "the threat did not bite")
    if view.undefended(row) is None:
        remarks.insert(0, "no undefended arm to compare with")
    if (popularity := row[f"{NDCG}_popularity"]) is not None:
        remarks.append(f"popularity reaches NDCG@20 {popularity:.4f}")
    return " · ".join(remarks)
