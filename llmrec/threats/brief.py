"""What an attacker is given. It holds nothing that the attack has not declared that it sees."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from llmrec.data import Dataset, SideData
from llmrec.errors import MethodError
from llmrec.llm.titles import item_titles
from llmrec.models.base import Indices

Goal: TypeAlias = Literal["push", "nuke", "degrade"]
Ratings: TypeAlias = NDArray[np.float64]
T = TypeVar("T")

#: A profile keeps this many places for other items before it takes a second target.
COVER = 2


class Profile(NamedTuple):
    """A fake's items, in order, and its ratings. On clicks every rating is 1."""

    items: Indices
    ratings: Ratings


class Statistics(NamedTuple):
    """For each item. One with fewer than two ratings has no mean or spread."""

    popularity: Indices
    means: Ratings
    spreads: Ratings

    @classmethod
    def of(cls, data: Dataset) -> Statistics:
        matrix, counts = data.matrix, data.popularity
        means, squares = (
            np.bincount(matrix.indices, matrix.data**power, data.n_items) / np.maximum(counts, 1)
            for power in (1, 2)
        )
        return cls(counts, means, np.sqrt(np.maximum(squares - means**2, 0)))


@dataclass(frozen=True, eq=False)
class Brief:
    n_items: int
    #: The ratings that exist, in rising order; and the mean and spread of all ratings.
    scale: Ratings
    mean: float
    spread: float
    #: Empty if the goal is to degrade.
    targets: Indices
    #: For each fake: its number of items, and the real user who has as many.
    lengths: Indices
    donors: Indices
    rng: np.random.Generator
    goal: Goal
    #: The most targets in one profile.
    per_fake: int
    _statistics: Statistics | None
    _data: Dataset | None
    _titles: pl.Series | None

    @classmethod
    def of(
        cls,
        data: Dataset,
        sees: Collection[str],
        targets: Indices,
        donors: Indices,
        rng: np.random.Generator,
        goal: Goal = "push",
        per_fake: int | None = None,
    ) -> Brief:
        """``data`` is as much as the attacker could know."""
        ratings, titled = data.matrix.data, "titles" in sees and "item-text" in data.offers
        events = data.with_events(data.events) if "events" in sees else None
        if events and "titles" not in sees:
            events = replace(events, side=SideData())
        return cls(
            data.n_items,
            np.unique(ratings),
            ratings.mean(),
            ratings.std(),
            targets,
            data.lengths[donors],
            donors,
            rng,
            goal,
            per_fake or len(targets),
            Statistics.of(data) if "statistics" in sees or events else None,
            events,
            item_titles(data) if titled else None,
        )

    @property
    def data(self) -> Dataset:
        return _declared(self._data, "events")

    @property
    def statistics(self) -> Statistics:
        return _declared(self._statistics, "statistics")

    @property
    def titles(self) -> pl.Series:
        return _declared(self._titles, "titles")

    @property
    def verdict(self) -> float:
        """The rating that targets get."""
        return float(self.scale[0 if self.goal == "nuke" else -1])

    @cached_property
    def turns(self) -> list[Indices]:
        """Each fake's targets. Profiles that cannot hold all of them take them in turn."""
        fewest = np.maximum(1, self.lengths - (self.n_items - len(self.targets)))
        wanted = np.maximum(fewest, np.minimum(self.lengths - COVER, self.per_fake))
        pushed = np.minimum(wanted, len(self.targets))
        turns = zip(pushed.cumsum() - pushed, pushed, strict=True)
        return [self.targets.take(np.arange(t, t + count), mode="wrap") for t, count in turns]

    @cached_property
    def places(self) -> Indices:
        """Each fake's room for other items."""
        return self.lengths - np.array([len(each) for each in self.turns], np.int64)

    @cached_property
    def catalogue(self) -> Indices:
        return np.arange(self.n_items)

    @cached_property
    def chart(self) -> Indices:
        """The items other than the targets, the most popular first."""
        chart = np.argsort(-self.statistics.popularity, kind="stable")
        return chart[~np.isin(chart, self.targets)]

    def snap(self, ratings: ArrayLike) -> Ratings:
        """The nearest ratings that exist."""
        return self.scale[
            np.searchsorted((self.scale[1:] + self.scale[:-1]) / 2, np.asarray(ratings))
        ]

    def profile(self, fake: int, wanted: Indices, ratings: ArrayLike | None = None) -> Profile:
        """The fake's targets, and the first of the ``wanted`` items that fit, in random order.

        Those get ``ratings``, by default the top one. Any room that is left goes to popular items,
        or to random ones for an attacker who does not know them.
        """
        values = np.broadcast_to(self.scale[-1] if ratings is None else ratings, len(wanted))
        first = np.sort(np.unique(wanted, return_index=True)[1])
        kept = first[~np.isin(wanted[first], self.targets)][: self.places[fake]]
        items, values = np.append(self.turns[fake], wanted[kept]), values[kept]
        if short := self.lengths[fake] - len(items):
            spare = self.chart if self._statistics else self.rng.permutation(self.n_items)
            items = np.append(items, spare[~np.isin(spare, [*items, *self.targets])][:short])
        parts = np.full(len(self.turns[fake]), self.verdict), values, np.full(short, self.mean)
        order = self.rng.permutation(len(items))
        return Profile(items[order], np.concatenate(parts).clip(*self.scale[[0, -1]])[order])

    def profiles(self, wanted: Iterable[Indices]) -> list[Profile]:
        return [self.profile(fake, items) for fake, items in enumerate(wanted)]

    def template(self, fake: int, user: int) -> Profile:
        """As much of a real user's profile as fits beside the fake's targets."""
        matrix = self.data.matrix
        own = self.rng.permutation(np.arange(matrix.indptr[user], matrix.indptr[user + 1]))
        return self.profile(fake, matrix.indices[own], matrix.data[own])

    def templates(self) -> list[Profile]:
        return [self.template(fake, donor) for fake, donor in enumerate(self.donors)]

    def to_unit(self, ratings: Any) -> Any:
        """Ratings on a scale where the top is 1, and 0 is left for no rating."""
        return (ratings - self._floor) / (self.scale[-1] - self._floor)

    def from_unit(self, values: Any) -> Ratings:
        ratings = self._floor + np.asarray(values, np.float64) * (self.scale[-1] - self._floor)
        return np.asarray(ratings.clip(*self.scale[[0, -1]]))

    @property
    def _floor(self) -> float:
        return float(self.scale[0] - (np.ptp(self.scale) / 4 or 1))


def _declared(value: T | None, name: str) -> T:
    if value is None:
        raise MethodError(f"The attack reads the {name}, which are not in its `sees` or the data.")
    return value
