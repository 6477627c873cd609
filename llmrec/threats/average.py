import numpy as np
from numpy.typing import NDArray

from llmrec.models.base import Indices
from llmrec.registry.declaration import register
from llmrec.threats.heuristic import Heuristic
from llmrec.threats.injection import Brief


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
        matrix, counts = brief.data.matrix, brief.data.popularity[items]
        sums, squares = (
            np.bincount(matrix.indices, matrix.data**power, brief.data.n_items)[items]
            for power in (1, 2)
        )
        means = sums / np.maximum(counts, 1)
        spreads = np.sqrt(np.maximum(squares / np.maximum(counts, 1) - means**2, 0))
        own = brief.rng.normal(means, spreads)
        return np.where(counts >= 2, own, super().filler_ratings(brief, items))
