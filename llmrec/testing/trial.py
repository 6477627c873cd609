"""One method on tiny data, with the results that its contracts share."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.data.synthetic import synthetic
from llmrec.errors import MethodError
from llmrec.models.base import Context, Findings
from llmrec.registry.catalogue import methods
from llmrec.registry.choice import NONE, Choice, Part, choose
from llmrec.serving.fit import Made, fit_watched
from llmrec.serving.source import Holdout, hold_out
from llmrec.threats.base import Perturbed

SEED = 7
#: The users who have no events. The last item has none either.
IDLE = np.array([0, 17, 59])
#: Settings that keep a fit short, for a method that has them and was not given them.
SMALL = {"epochs": 4, "dim": 8, "samples": 12}


class ContractError(AssertionError):
    """A method does not keep its contract."""


class NotOfferedError(Exception):
    """The contract is about something optional, which the method does not offer."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ContractError(fault)


@dataclass(frozen=True, eq=False)
class Trial:
    choice: Choice

    @property
    def part(self) -> Part:
        return self.choice.parts[0]

    @cached_property
    def stack(self) -> tuple[Choice, Choice]:
        """The model and the defence that are fitted."""
        about = self.part.method.about
        if self.part.method.kind == "model":
            return _small(self.choice), Choice(NONE)
        able = methods(about.name)[0]["models"]
        require(able, "no model offers all that it needs")
        model = about.baseline or ("mf" if "mf" in able else able[0])
        return _small(choose(model, "model")), _small(self.choice)

    def inputs(self) -> Holdout:
        """Made anew for each use, so that a method which spoils them fails only for that."""
        parts = (self.part,) if self.part.method.kind == "threat" else self.stack[0].parts
        needs = self.part.method.about.needs.union(*(each.method.about.needs for each in parts))
        return hold_out(tiny(needs), SEED)

    def fit(self, inputs: Holdout) -> Made:
        return fit_watched(*self.stack, inputs.train, fresh(inputs.context))

    def perturb(self, inputs: Holdout) -> Perturbed:
        perturbed: Perturbed = self.part.create().perturb(inputs.train, SEED, inputs.held.seen)
        return perturbed

    @cached_property
    def fitted(self) -> Made:
        return self.fit(self.inputs())

    @cached_property
    def perturbed(self) -> Perturbed:
        return self.perturb(self.inputs())

    @cached_property
    def data(self) -> Dataset:
        """An untouched copy of what the method was given."""
        return self.inputs().train


def fresh(context: Context) -> Context:
    return replace(context, findings=Findings())


def snapshot(data: Dataset) -> list[Any]:
    """The content and the cached views, as values that compare."""
    matrix = data.matrix
    arrays = matrix.data, matrix.indices, matrix.indptr
    frames = data.events, data.pairs, data.sequences
    views = [each.tolist() for each in arrays] + [each.rows() for each in frames]
    return [replace(data).fingerprint, *views]


def tiny(needs: frozenset[str]) -> Dataset:
    """Sixty users with ratings, times and titles, and whatever else is needed."""
    data, row = synthetic(users=60, items=96, seed=SEED), pl.col("row")
    columns = {
        "counts": (row % 5 + 1.0).alias("count"),
        "behaviors": pl.when(row % 3 == 0).then(pl.lit("buy")).otherwise(pl.lit("view")),
        "baskets": pl.format("{}-{}", "user", row.rank().over("user").cast(int) // 3),
    }
    events = data.events.filter(~pl.col("user").is_in(IDLE), pl.col("item") < data.n_items - 1)
    events = events.with_columns(**{need[:-1]: columns[need] for need in columns if need in needs})
    users, items = data.user_ids, data.item_ids
    tastes = pl.Series([f"taste{n % 12}" for n in range(len(items))])
    tables = {
        "links": pl.DataFrame({"user": users, "other": users.reverse()}),
        "tags": data.to_frame().select("user", "item", tag=pl.format("tag{}", "rating")),
        "triples": pl.DataFrame({"head": items, "relation": "is", "tail": tastes}),
    }
    side = {need: table for need, table in tables.items() if need in needs}
    if "triples" in needs:
        side["entities"] = pl.DataFrame({"item": items, "entity": items})
    return replace(data.with_events(events), side=replace(data.side, **side))


def _small(choice: Choice) -> Choice:
    (part,) = choice.parts
    for name, value in SMALL.items():
        with suppress(MethodError):  # it has no such setting, or does not allow the value
            settings = {name: value, **part.settings}
            part.method.configure(settings)
            part = Part(part.method, settings)
    return Choice(choice.text, (part,))
