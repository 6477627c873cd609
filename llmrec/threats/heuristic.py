"""The shape that the classic attacks share: targets, selected items and fillers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from llmrec.models.base import Indices
from llmrec.threats.injection import Brief, Injection, Profile


class Heuristic(Injection):
    """Targets and selected items get the top rating. Fillers are drawn uniformly.

    Items come in random order.
    """

    def selected(self, brief: Brief, counts: Indices) -> Sequence[Indices]:
        """For each fake, the items chosen on purpose, from ``counts`` places. None is a target."""
        return [np.empty(0, np.int64)] * len(counts)

    def filler_pool(self, brief: Brief, count: int) -> Indices:
        """The items that a fake's ``count`` fillers are drawn from."""
        return brief.catalogue

    def filler_ratings(self, brief: Brief, items: Indices) -> NDArray[np.float64]:
        """Ratings for fillers, before rounding: normal, with the mean and spread of all ratings."""
        ratings = brief.data.matrix.data
        return brief.rng.normal(ratings.mean(), ratings.std(), len(items))

    def craft(self, brief: Brief) -> list[Profile]:
        rng, lengths, targets = brief.rng, brief.lengths, brief.turns
        pushed = np.array([len(each) for each in targets], np.int64)
        selected = self.selected(brief, lengths - pushed)

        loved, fillers = [], []
        for length, own, chosen in zip(lengths, targets, selected, strict=True):
            barred = np.concatenate([brief.targets, chosen])
            count = length - len(own) - len(chosen)
            pool = self.filler_pool(brief, count)
            drawn = rng.choice(pool, min(len(pool), count + len(barred)), replace=False)
            loved.append(np.concatenate([own, chosen]))
            fillers.append(drawn[~np.isin(drawn, barred)][:count])
        if not fillers:
            return []
        ratings = brief.snap(self.filler_ratings(brief, np.concatenate(fillers)))
        rated = np.split(ratings, np.cumsum([len(each) for each in fillers]))

        profiles = []
        for top, rest, rest_ratings in zip(loved, fillers, rated, strict=False):
            order = rng.permutation(len(top) + len(rest))
            values = np.concatenate([np.full(len(top), brief.scale[-1]), rest_ratings])
            profiles.append(Profile(np.concatenate([top, rest])[order], values[order]))
        return profiles
