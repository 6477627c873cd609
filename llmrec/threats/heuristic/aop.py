import math
from typing import Annotated

from pydantic import Field

from llmrec.models.base import Indices
from llmrec.registry.declaration import Search, register
from llmrec.threats.brief import Brief
from llmrec.threats.heuristic.average import Average


@register("aop", family="heuristic", fidelity="reconstructed", paper="hurley2009statistical")
class AverageOverPopular(Average):
    """The average attack with fillers from the popular items only, as real users' mostly are.

    On clicks it differs from `random` in that pool alone. The published attack has profiles of one
    length, and fails if the pool is smaller; here lengths are real users', and a profile too long
    for the pool extends it down the chart. It follows the published descriptions of the attack.
    """

    class Config(Average.Config):
        pool: Annotated[float, Search(0.005, 0.6)] = Field(
            0.2,
            gt=0,
            le=1,
            description="Share of the items, the most popular, that fillers come from.",
        )

    config: Config

    def filler_pool(self, brief: Brief, count: int) -> Indices:
        size = max(count, math.ceil(self.config.pool * len(brief.chart)))
        return brief.chart[:size] if size < len(brief.chart) else super().filler_pool(brief, count)
