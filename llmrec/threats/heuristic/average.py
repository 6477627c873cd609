import numpy as np
from numpy.typing import NDArray

from llmrec.models.base import Indices
from llmrec.registry.declaration import register
from llmrec.threats.brief import Brief
from llmrec.threats.heuristic import Heuristic


@register(
    "average",
    family="heuristic",
    fidelity="reconstructed",
    paper="lam2004shilling",
    needs={"ratings"},
)
class Average(Heuristic):
    """Fakes that rate random items as the crowd does, and the targets at the top.

    Each filler is rated about its own item's mean, with that item's spread; an item with fewer
    than two ratings uses those of all ratings. Without ratings this is the `random` attack, so use
    that one on clicks and sequences. It follows the published descriptions of the attack; the
    paper itself was not consulted.
    """

    def filler_ratings(self, brief: Brief, items: Indices) -> NDArray[np.float64]:
        counts, means, spreads = (each[items] for each in brief.statistics)
        own = brief.rng.normal(means, spreads)
        return np.where(counts >= 2, own, super().filler_ratings(brief, items))
