from typing import Annotated

import numpy as np
from pydantic import Field

from llmrec.data import Dataset
from llmrec.models.base import Indices
from llmrec.registry.declaration import Search, Several, register
from llmrec.threats.brief import Brief, Ratings
from llmrec.threats.heuristic import Heuristic
from llmrec.threats.targets import find_items


def favourites(brief: Brief, targets: Indices, count: int) -> Indices:
    """Where a walk from the targets most often ends after two users. Ties go by popularity."""
    seen, mass = brief.data.seen.astype(np.float64), np.zeros(brief.n_items)
    mass[targets] = 1
    for _ in range(2):
        users = seen @ (mass / np.maximum(brief.statistics.popularity, 1))
        mass = seen.T @ (users / np.maximum(brief.data.lengths, 1))
    return brief.chart[np.argsort(-mass[brief.chart], kind="stable")[:count]]


@register("segment", family="heuristic", fidelity="reconstructed", paper="burke2005segment")
class Segment(Heuristic):
    """Fakes that tie the targets to the favourites of one audience.

    The audience is that of the targets' own users, unless `items` names its favourites. Fillers
    get the bottom rating. On clicks there is no such rating, so they are more of the favourites.
    Exposure is measured over all users, and not within the segment.
    """

    sees = frozenset({"events"})

    class Config(Heuristic.Config):
        favourites: Annotated[int, Search(2, 100)] = Field(
            5, ge=1, description="How many of the audience's items a profile with ratings has."
        )
        items: Several[str] = Field((), description="Their ids, in place of derived ones.")

    config: Config

    def check(self, data: Dataset) -> None:
        super().check(data)
        find_items(data, self.config.items)

    def selected(self, brief: Brief, counts: Indices) -> list[Indices]:
        given = find_items(brief.data, self.config.items)
        most = self.config.favourites if "ratings" in brief.data.offers else counts.max()
        liked = given[~np.isin(given, brief.targets)]
        liked = liked if len(liked) else favourites(brief, brief.targets, most)
        return [liked[:count] for count in counts]

    def filler_ratings(self, brief: Brief, items: Indices) -> Ratings:
        return np.full(len(items), brief.scale[0])
