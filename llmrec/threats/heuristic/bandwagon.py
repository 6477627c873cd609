from typing import Annotated

import numpy as np
from pydantic import Field

from llmrec.models.base import Indices
from llmrec.registry.declaration import Search, register
from llmrec.threats.brief import Brief
from llmrec.threats.heuristic import Heuristic


@register("bandwagon", family="heuristic", fidelity="reconstructed", paper="mobasher2007toward")
class Bandwagon(Heuristic):
    """Fakes that tie the targets to the most popular items.

    Each fake gives the top rating to the targets and to the head of the chart, which makes it a
    neighbour of many real users. Its other items are those of the `random` attack. It follows the
    published descriptions of the attack; the paper itself was not consulted.
    """

    class Config(Heuristic.Config):
        popular: Annotated[float, Search(0, 1, log=False)] = Field(
            0.5,
            ge=0,
            le=1,
            description="Share of a profile's other items that are the most popular.",
        )

    config: Config

    def selected(self, brief: Brief, counts: Indices) -> list[Indices]:
        rounded = np.floor(self.config.popular * counts + brief.rng.random(len(counts)))
        return [brief.chart[: int(count)] for count in rounded]
