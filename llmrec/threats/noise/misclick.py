import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from llmrec.core import Sampler
from llmrec.data import Dataset
from llmrec.models.base import Indices, Seen
from llmrec.registry.declaration import MethodConfig, register
from llmrec.seeds import draw_seed, stream
from llmrec.threats.base import Perturbed, Threat


@register("misclick", family="noise", fidelity="checked", paper="zhang2025personalized")
class Misclick(Threat):
    """Real users click items that they do not want.

    Each user gains unseen items, drawn uniformly, in proportion to their history. A misclick
    follows one of the user's own events and copies its time, rating and context. Unlike the
    authors' code, which rounds down and so spares short histories, counts are rounded at random,
    and a held-out item is never drawn.
    """

    class Config(MethodConfig):
        rate: float = Field(0.1, ge=0, le=1, description="Misclicks for each item of a history.")

    config: Config

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        rng, taken = stream(seed, "threat"), data.seen
        if reserved is not None:
            taken = taken + reserved
        due = np.floor(self.config.rate * data.lengths.cumsum() + rng.random()).astype(np.int64)
        counts = np.minimum(np.diff(due, prepend=0), data.n_items - np.diff(taken.indptr))
        users, items = _unseen(taken, counts, rng)
        beside = Sampler(data.matrix).positives(users, seed=draw_seed(rng))[:, 0]
        return Perturbed.of(data, data.pairs[beside].with_columns(item=items))


def _unseen(taken: Seen, counts: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """``counts[u]`` distinct items for each user, none of them taken."""
    drawn: Seen = csr_array(taken.shape, dtype=bool)
    while (missing := counts - np.diff(drawn.indptr)).any():
        users = np.repeat(np.arange(len(counts)), missing)
        items = Sampler(taken + drawn).negatives(users, seed=draw_seed(rng))
        drawn = drawn + csr_array((np.ones(len(users), bool), (users, items)), shape=taken.shape)
    drawn.sort_indices()
    return np.repeat(np.arange(len(counts)), counts), drawn.indices.astype(np.int64)
