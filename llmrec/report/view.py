"""The results as the sections read them: summary rows by their labels, and names in words."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeAlias

from llmrec.experiments.results import Results
from llmrec.experiments.row import LABELS
from llmrec.experiments.summary import CONFIDENCE, SETTING
from llmrec.registry.choice import NONE
from llmrec.report.chart import Chart

#: One row of ``Results.summary``.
Row: TypeAlias = dict[str, Any]
ALPHA = round(1 - CONFIDENCE, 10)


class View:
    def __init__(self, results: Results, most_figures: int) -> None:
        self.results, self.grid = results, results.grid
        #: The most that one section draws.
        self.most_figures = most_figures
        self.rows = results.summary.to_dicts()
        self._rows = {tuple(row[name] for name in LABELS): row for row in self.rows}
        self._families = {method["name"]: method["family"] for method in self.grid["methods"]}
        self._casts = {
            axis: [named(rows[0], axis) for rows in grouped(self.rows, axis).values()]
            for axis in ("defense", "threat")
        }
        self._best = {(v.data, v.model, v.threat): v.best for v in results.verdicts}

    def undefended(self, row: Row) -> Row | None:
        """The same data, model and threat with no defence, if that has finished."""
        return self._rows.get((row["data"], row["model"], row["threat"], NONE))

    def is_best(self, row: Row) -> bool:
        return bool(self._best.get(tuple(row[name] for name in SETTING)) == row["defense"])

    def category(self, defense: str) -> str:
        families = (self._families[part["name"]] for part in self.grid["settings"][defense])
        return " + ".join(dict.fromkeys(families)).replace("_", "-") or "backbone"

    def data(self, name: str) -> str:
        unsaid = self.grid["data"][name]["synthetic"] and "synthetic" not in name
        return f"{name} (synthetic)" if unsaid else name

    def caption(self, text: str, row: Row) -> str:
        return f"{text}. Data: {self.data(row['data'])}."

    def labelled(self, chart: Chart, row: Row, axis: str = "defense") -> Chart:
        """A chart of the row's data set, whose series are the defences or the threats."""
        synthetic = self.grid["data"][row["data"]]["synthetic"]
        return chart._replace(cast=self._casts[axis], synthetic=synthetic)

    def did_not_bite(self, row: Row) -> bool:
        return row["threat"] != NONE and not row["bit"] and self.undefended(row) is not None


def grouped(rows: Iterable[Row], *names: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names)].append(row)
    return groups


def named(row: Row, axis: str) -> str:
    """A row's model, threat or defence, with ``none`` in words."""
    blank = "no threat" if axis == "threat" else "undefended"
    return blank if row[axis] == NONE else str(row[axis])


def setting(row: Row) -> str:
    return f"{row['model']} {'with' if row['threat'] == NONE else 'under'} {named(row, 'threat')}"


def significant(p: float | None) -> bool:
    return p is not None and p < ALPHA
