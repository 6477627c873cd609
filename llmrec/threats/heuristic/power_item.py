from typing import Annotated

import numpy as np
from pydantic import Field

from llmrec.models.base import Indices
from llmrec.models.solved import positives
from llmrec.models.solved.neighbors import nearest
from llmrec.registry.declaration import Search, register
from llmrec.threats.brief import Brief, Profile
from llmrec.threats.heuristic.average import Average

#: Influence is counted among this many items, the most popular, with so many neighbours each.
CONTENDERS, NEIGHBORS = 3000, 20


@register(
    "power-item", family="heuristic", fidelity="reconstructed", paper="seminario2014attacking"
)
class PowerItem(Average):
    """Fakes filled with the items that are most often among other items' nearest neighbours.

    Those are rated about their own means. Ranked by popularity instead, they would make this `aop`.
    """

    sees = frozenset({"events"})

    class Config(Average.Config):
        pool: Annotated[int, Search(5, 300)] = Field(
            50, ge=1, description="The items that fillers come from. A long profile extends them."
        )

    config: Config

    def craft(self, brief: Brief) -> list[Profile]:
        items = brief.chart[:CONTENDERS]
        near = nearest(positives(brief.data).T.tocsr()[items], NEIGHBORS, 10)["ids"]
        self.ranked = brief.chart[
            np.argsort(-np.bincount(near, minlength=len(brief.chart)), kind="stable")
        ]
        return super().craft(brief)

    def filler_pool(self, brief: Brief, count: int) -> Indices:
        return self.ranked[: max(count, self.config.pool)]
