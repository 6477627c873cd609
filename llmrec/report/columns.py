"""Tables of summary rows. A column is a heading, and the way from a row to its cell."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from llmrec.experiments.summary import NDCG
from llmrec.registry.choice import NONE
from llmrec.report.document import Cell, Group, Heading, Table, counted
from llmrec.report.view import Row, View, grouped, named, setting, significant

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
        return Cell("<0.001" if p < 0.001 else f"{p:.3f}", () if significant(p) else ("n.s.",))

    return Column(Heading("p", aside), cell)


def ratio(view: View, row: Row, name: str) -> float | None:
    """A defended row's mean over the undefended one's."""
    plain = view.undefended(row)
    if plain is None or plain is row or not plain[name] or row[name] is None:
        return None
    return float(row[name] / plain[name])


ACCURACY = measure(NDCG, "NDCG@20 ↑")


def table(
    view: View, caption: str, rows: list[Row], columns: Sequence[Column], ranked: bool = False
) -> Table:
    """A row for each defence, in a group for each model and threat of one data set.

    A ``ranked`` table also gives each defence's category, and marks the best.
    """

    def defence(row: Row, seeds: int) -> Cell:
        best = ranked and view.is_best(row)
        marks = ("best",) * best + ("collapsed",) * bool(row["collapsed"])
        if row["seeds"] < seeds:
            marks += (f"only {counted(row['seeds'], 'seed')}",)
        category = (view.category(row["defense"]),) if ranked else ()
        return Cell(named(row, "defense"), category, marks, best)

    groups = []
    for members in grouped(rows, "model", "threat").values():
        seeds = max(row["seeds"] for row in members)
        cells = [[defence(row, seeds), *(each.cell(row) for each in columns)] for row in members]
        title = setting(members[0]) + " (did not bite)" * view.did_not_bite(members[0])
        groups.append(Group(title, _remark(view, members[0], seeds), cells))
    first = Heading("Defence", "category" * ranked, 0.16)
    return Table(view.caption(caption, rows[0]), [first, *(c.heading for c in columns)], groups)


def tables(view: View, caption: str, rows: Iterable[Row], columns: Sequence[Column]) -> list[Table]:
    """One for each data set."""
    return [table(view, caption, part, columns) for part in grouped(rows, "data").values()]


def _remark(view: View, row: Row, seeds: int) -> str:
    remarks = [counted(seeds, "seed")]
    if view.undefended(row) is None:
        remarks.insert(0, "no undefended arm to compare with")
    if (popularity := row[f"{NDCG}_popularity"]) is not None:
        remarks.append(f"popularity baseline: NDCG@20 {popularity:.4f}")
    return " · ".join(remarks)
