"""The shape that the classic attacks share: targets, selected items and fillers."""

from collections.abc import Sequence

import numpy as np

from llmrec.models.base import Indices
from llmrec.threats.brief import Brief, Profile, Ratings
from llmrec.threats.injection import Injection


class Heuristic(Injection):
    """Selected items get the top rating, and fillers are drawn uniformly.

    Items come in random order.
    """

    sees = frozenset({"statistics"})

    def selected(self, brief: Brief, counts: Indices) -> Sequence[Indices]:
        """For each fake, the items chosen on purpose, from ``counts`` places. None is a target."""
        return [np.empty(0, np.int64)] * len(counts)

    def selected_rating(self, brief: Brief) -> float:
        return float(brief.scale[-1])

    def filler_pool(self, brief: Brief, count: int) -> Indices:
        """The items that a fake's ``count`` fillers are drawn from."""
        return brief.catalogue

    def filler_ratings(self, brief: Brief, items: Indices) -> Ratings:
        """Ratings for fillers, before rounding: normal, with the mean and spread of all ratings."""
        return brief.rng.normal(brief.mean, brief.spread, len(items))

    def craft(self, brief: Brief) -> list[Profile]:
        selected, fillers = self.selected(brief, brief.places), []
        for places, chosen in zip(brief.places, selected, strict=True):
            barred, count = np.concatenate([brief.targets, chosen]), places - len(chosen)
            pool = self.filler_pool(brief, count)
            drawn = brief.rng.choice(pool, min(len(pool), count + len(barred)), replace=False)
            fillers.append(drawn[~np.isin(drawn, barred)][:count])
        ratings = self.filler_ratings(brief, np.concatenate(fillers))
        rated = np.split(ratings, np.cumsum([len(each) for each in fillers]))
        top = self.selected_rating(brief)
        return [
            brief.profile(fake, np.append(own, rest), np.append(np.full(len(own), top), values))
            for fake, (own, rest, values) in enumerate(zip(selected, fillers, rated, strict=False))
        ]
