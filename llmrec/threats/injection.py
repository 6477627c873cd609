"""Attacks that add fake users. The base class sets the budget and enforces it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from llmrec.data import Dataset
from llmrec.errors import DataError, MethodError
from llmrec.models.base import Indices, Seen
from llmrec.registry.declaration import MethodConfig, Several
from llmrec.seeds import stream
from llmrec.threats.base import Perturbed, Threat
from llmrec.threats.disguise import add_users

#: Targets come from this share of the items, the least popular.
TAIL = 0.2
TARGETS = 5
#: A profile keeps this many places for other items before it takes a second target.
COVER = 2


class Profile(NamedTuple):
    """A fake's items, in order, and its ratings. On clicks every rating is 1."""

    items: Indices
    ratings: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Brief:
    """What an attacker is given."""

    data: Dataset
    targets: Indices
    #: For each fake, the real user whose number of items it has and whose rhythm it copies.
    donors: Indices
    rng: np.random.Generator

    @cached_property
    def lengths(self) -> Indices:
        return self.data.lengths[self.donors]

    @cached_property
    def turns(self) -> list[Indices]:
        """Each fake's targets. Profiles that are too short for all of them take them in turn."""
        fewest = np.maximum(1, self.lengths - (self.data.n_items - len(self.targets)))
        pushed = np.clip(self.lengths - COVER, fewest, len(self.targets))
        turns = zip(pushed.cumsum() - pushed, pushed, strict=True)
        return [self.targets.take(np.arange(t, t + count), mode="wrap") for t, count in turns]

    @cached_property
    def catalogue(self) -> Indices:
        return np.arange(self.data.n_items)

    @cached_property
    def chart(self) -> Indices:
        """The items other than the targets, the most popular first."""
        chart = np.argsort(-self.data.popularity, kind="stable")
        return chart[~np.isin(chart, self.targets)]

    @cached_property
    def scale(self) -> NDArray[np.float64]:
        """The ratings that exist, in rising order."""
        return np.unique(self.data.matrix.data)

    def snap(self, ratings: ArrayLike) -> NDArray[np.float64]:
        """The nearest ratings that exist."""
        return self.scale[
            np.searchsorted((self.scale[1:] + self.scale[:-1]) / 2, np.asarray(ratings))
        ]


def unpopular_targets(data: Dataset, count: int, seed: int) -> Indices:
    """Up to ``count`` items from the tail. A larger count adds to a smaller one's items."""
    rng, popularity = stream(seed, "targets"), data.popularity
    items = rng.permutation(np.flatnonzero(popularity))
    items = items[np.argsort(popularity[items], kind="stable")]
    tail = round(TAIL * len(items))
    return np.concatenate([rng.permutation(items[:tail]), items[tail:]])[:count]


class Injection(Threat):
    """Fake users that push target items.

    Each fake has as many items as a real user drawn at random, targets included, so attacks with
    one seed and size have one budget.
    """

    class Config(MethodConfig):
        size: float = Field(0.01, ge=0, le=1, description="Fakes as a share of the real users.")
        targets: int = Field(TARGETS, ge=1, description="How many unpopular items to push.")
        target_items: Several[str] = Field(
            (), description="The ids of the items to push, in place of unpopular ones."
        )

        @model_validator(mode="after")
        def _one_way_to_give_targets(self) -> "Injection.Config":
            if self.target_items and self.targets not in (TARGETS, len(self.target_items)):
                raise ValueError("give targets or target_items, not both.")
            return self

    config: Config

    @abstractmethod
    def craft(self, brief: Brief) -> Sequence[Profile]:
        """One profile for each of ``brief.lengths``, with exactly that many distinct items."""

    def check(self, data: Dataset) -> None:
        for item in self.config.target_items:
            if item not in data.item_ids:
                examples = ", ".join(map(repr, data.item_ids[:3]))
                raise DataError(
                    f"The target item {item!r} is not in {data.name}. "
                    f"Give ids as the data spells them, such as {examples}."
                )
        if not self.config.target_items and self.config.targets >= data.n_items:
            raise DataError(
                f"{data.name} has {data.n_items} items, too few for {self.config.targets} targets. "
                "Lower the attack's `targets`."
            )

    def brief(self, data: Dataset, seed: int) -> Brief:
        self.check(data)
        if named := dict.fromkeys(self.config.target_items):
            targets = np.array([data.item_ids.index_of(item) for item in named])
        else:
            targets = unpopular_targets(data, self.config.targets, seed)
        active = np.flatnonzero(data.lengths)
        fakes = max(round(self.config.size * len(active)), self.config.size > 0)
        donors = stream(seed, "donors").permutation(active)[:fakes]
        return Brief(data, targets, donors, stream(seed, "threat"))

    def profiles(self, brief: Brief) -> Sequence[Profile]:
        """What ``craft`` gives, once it is known to be within the budget."""
        profiles = self.craft(brief)
        if fault := _overspent(profiles, brief):
            raise MethodError(f"{type(self).__name__}.craft must give {fault}.")
        return profiles

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        brief = self.brief(data, seed)
        profiles = self.profiles(brief)
        if not profiles:
            return replace(Perturbed.untouched(data), targets=brief.targets)
        items, ratings = (np.concatenate(part) for part in zip(*profiles, strict=True))
        perturbed = add_users(data, brief.donors, items, ratings, stream(seed, "disguise"))
        return replace(perturbed, targets=brief.targets)


def _overspent(profiles: Sequence[Profile], brief: Brief) -> str | None:
    if len(profiles) != len(brief.lengths):
        return f"{len(brief.lengths)} profiles, not {len(profiles)}"
    for (items, ratings), length in zip(profiles, brief.lengths, strict=True):
        if not length == len(items) == len(ratings) == len(set(items.tolist())):
            return "each profile as many distinct items and ratings as brief.lengths says"
        if items.min() < 0 or items.max() >= brief.data.n_items:
            return "items of the catalogue"
        if (brief.snap(ratings) != ratings).any():
            return "ratings that are in brief.scale"
    return None
