"""What a defence costs: time, and accuracy for some users and items more than for others."""

from llmrec.experiments.row import chosen_by_seed
from llmrec.experiments.scoring import ACTIVITY, POPULARITY
from llmrec.registry.choice import NONE
from llmrec.report.chart import Chart, Panel, Point, Series
from llmrec.report.columns import ACCURACY, EMPTY, Column, measure, number, ratio, tables
from llmrec.report.document import Block, Cell, Heading, Section, Text, gallery
from llmrec.report.sections.tradeoff import leading
from llmrec.report.view import Row, View, grouped, setting

#: The columns, and whom each one measures: "light users".
GROUPS = {name: " ".join(name.split("_")[1:]) for name in (*ACTIVITY, *POPULARITY)}


def who_pays(view: View) -> Section:
    def column(name: str) -> Column:
        def change(row: Row) -> str | None:
            share = ratio(view, row, name)
            return None if share is None else number(share - 1, "+.0%")

        unit = "NDCG@20" if name in ACTIVITY else "recall@20"
        return measure(name, GROUPS[name].capitalize(), f"{unit} ↑", beside=change)

    introduction = Text(
        "A mean can hide who loses. Users are split into thirds by activity, and items into the "
        "most popular fifth (head) and the rest (tail). Percentages are changes from the "
        "undefended model; they are not tested, so read them beside the intervals."
    )
    clean = grouped((row for row in view.rows if row["threat"] == NONE), "data", "model")
    charts = list(filter(None, (_changes(view, rows) for rows in clean.values())))
    columns = ACCURACY, *map(column, GROUPS)
    blocks: list[Block] = [
        *_largest_loss(view),
        *gallery("who-pays", charts, view.most_figures),
        *tables(view, "Accuracy by user activity and item popularity", view.rows, columns),
    ]
    return Section("Who pays", blocks and [introduction, *blocks])


def _largest_loss(view: View) -> list[Text]:
    clean = (row for row in view.rows if row["threat"] == NONE and not row["collapsed"])
    shares = ((ratio(view, row, name), row, name) for row in clean for name in GROUPS)
    losses = [(1 - share, row, name) for share, row, name in shares if share is not None]
    loss, row, name = max(losses, key=lambda each: each[0], default=(0, {}, ""))
    if loss < 0.01:
        return []
    return [
        Text(
            f"With no threat, and collapsed models apart, {GROUPS[name]} lose the most: {loss:.0%} "
            f"of their accuracy, when {row['defense']} defends {row['model']} on "
            f"{view.data(row['data'])}."
        )
    ]


def _changes(view: View, rows: list[Row]) -> tuple[str, Chart] | None:
    shown, remark = leading(rows)
    series = []
    for row in shown:
        shares = enumerate(ratio(view, row, name) for name in GROUPS)
        hollow = bool(row["collapsed"])
        if points := [Point(x, y - 1, collapsed=hollow) for x, y in shares if y is not None]:
            series.append(Series(row["defense"], points))
    if not series:
        return None
    first = rows[0]
    caption = view.caption(f"What each defence changes for {setting(first)}", first) + remark
    panel = Panel("Change in accuracy", series, ("", 0), percent=True)
    return caption, view.labelled(Chart("", [panel], dict(enumerate(GROUPS.values()))), first)


def cost(view: View) -> Section:
    def seconds(name: str, title: str, form: str) -> Column:
        def times(row: Row) -> str | None:
            share = ratio(view, row, name)
            return None if share is None else f"{share:.1f}\N{MULTIPLICATION SIGN}"

        return measure(name, title, "seconds ↓", form, times)

    cells = view.results.table.filter(threat=NONE, status="ok")
    fits = grouped(cells.select("data", "model", "defense", "chosen").to_dicts(), *_FIT)
    columns = (
        ACCURACY,
        seconds("epoch_seconds", "Epoch", ".4f"),
        seconds("fit_seconds", "Whole fit", ".2f"),
        Column(
            Heading("Chosen on validation data", "seed by seed", 0.35),
            lambda row: _chosen(fits[tuple(row[name] for name in _FIT)]),
        ),
    )
    rows = (row for row in view.rows if row["threat"] == NONE)
    key = (
        "Wall-clock time, and its multiple of the undefended model's. Epoch: the median training "
        "epoch, without validation. Whole fit: everything, the search for settings included."
    )
    found = tables(view, "Training time with no threat", rows, columns)
    return Section("Cost", [*found, Text(key, "note")] if found else [])


_FIT = ("data", "model", "defense")


def _chosen(fits: list[Row]) -> Cell:
    choices = chosen_by_seed(fit["chosen"] for fit in fits)
    text = "; ".join(f"{name} = {values}" for name, values in choices.items())
    return Cell(text) if text else EMPTY
