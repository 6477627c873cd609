from dataclasses import replace

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import eye_array
from sklearn.preprocessing import normalize
from torch.nn.functional import embedding_bag

from llmrec import core
from llmrec.defenses.refinement import Refinement
from llmrec.models.base import Floats, Indices
from llmrec.models.network import Batch
from llmrec.models.sequential import Sequential
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer

#: The least cosine of a neighbour, except for an item's nearest two.
CLOSE = 0.5


def neighborhoods(
    vectors: Floats, most: int, decay: float, rng: np.random.Generator
) -> tuple[Indices, Floats]:
    """For each item, a row of neighbours and of their shares of the concentration: 1 at one hop,
    ``decay`` at two, and 0 for an empty place.
    """
    units, count = normalize(vectors), len(vectors)
    themselves = eye_array(count, dtype=np.bool_, format="csr")
    first, cosines = core.top_k(units, units, min(most, count - 1), exclude=themselves)
    close = (cosines >= CLOSE) | (np.arange(first.shape[1]) < 2)
    rows, sizes = np.arange(count)[:, None], close.sum(axis=1)
    via = first[rows, rng.integers(sizes[:, None], size=(count, most))]
    second = np.sort(first[via, rng.integers(sizes[via])], axis=1)
    known = ((second[:, :, None] == first[:, None]) & close[:, None]).any(axis=2) | (second == rows)
    fresh = ~known & (np.diff(second, axis=1, prepend=-1) > 0)
    return np.hstack([first, second]), np.hstack([close, decay * fresh], dtype=np.float32)


@register(
    "dirichlet",
    family="adversarial",
    fidelity="checked",
    paper="yue2022defending",
    needs={"sequences"},
    baseline="sasrec",
)
class DirichletNeighbors(Refinement):
    """Trains on histories in which some items are replaced by random mixtures of their neighbours.

    The weights are drawn from a Dirichlet distribution over the items one and two hops away by
    cosine. It needs no gradient, and was designed against substitutions at query time. It carries
    on from the converged model and renews the neighbours each epoch. It keeps the nearest ones,
    where the authors keep random ones, and each input is replaced independently.
    """

    class Config(Refinement.Config):
        share: float = Field(0.5, ge=0, le=1, description="Share of the inputs that are replaced.")
        alpha: float = Field(1, ge=0.01, description="Concentration for a neighbour at one hop.")
        decay: float = Field(0.5, ge=0, le=1, description="The share of that at two hops.")
        neighbors: int = Field(10, ge=2, le=100, description="The most neighbours at each hop.")

    config: Config

    def acts(self) -> bool:
        return self.config.share > 0

    def carry_on(self, trainer: Trainer, epochs: int) -> float:
        self.end_epoch(trainer)
        return trainer.run(epochs)

    def end_epoch(self, trainer: Trainer) -> None:
        table = trainer.network.get_parameter("items.weight")[:-1].numpy(force=True)
        self.near, self.shares = neighborhoods(
            table, self.config.neighbors, self.config.decay, self.rng
        )

    def mixtures(self, items: Indices) -> Floats:
        draws = self.rng.standard_gamma(self.config.alpha * self.shares[items])
        return np.asarray(normalize(draws, "l1"), np.float32)

    def choose_samples(self, batch: Batch, trainer: Trainer) -> Batch:
        network, windows = trainer.network, batch.windows
        assert isinstance(network, Sequential)
        assert windows is not None
        items = windows.items.numpy(force=True)
        chosen = np.flatnonzero(
            (self.rng.random(len(items)) < self.config.share) & (items < network.mask)
        )
        if not len(chosen):
            return batch
        parts = chosen, self.near[items[chosen]], self.mixtures(items[chosen])
        places, near, weights = (torch.from_numpy(each).to(windows.items.device) for each in parts)
        mixed = embedding_bag(near, network.items.weight, mode="sum", per_sample_weights=weights)
        vectors = network.inputs(windows).index_copy(0, places, mixed)
        return batch._replace(windows=replace(windows, vectors=vectors))
