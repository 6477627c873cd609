import numpy as np
from pydantic import Field
from scipy.sparse import eye_array
from sklearn.preprocessing import minmax_scale
from torch import Tensor

from llmrec import core
from llmrec.data import Dataset
from llmrec.defenses.contrast import twin_nce
from llmrec.defenses.self_supervised.augmentations import Runs, insert, substitute
from llmrec.defenses.self_supervised.cl4srec import SequenceContrast, mean_states, sequential
from llmrec.models.base import Floats, Indices
from llmrec.models.blocks import best_in_rows
from llmrec.models.network import Pass
from llmrec.models.sequential import Sequential
from llmrec.models.windows import Windows
from llmrec.registry.declaration import register
from llmrec.training.trainer import Epochs, Trainer


def companions(data: Dataset) -> tuple[Indices, Floats]:
    """A column of each item's closest other item, and one of how close: heavy users count less."""
    roots = np.sqrt(data.popularity.clip(1))
    items = (data.seen / roots).T.tocsr()
    users = (items.T / np.log1p(data.lengths.clip(1))[:, None]).tocsr()
    everyone, themselves = (
        np.arange(data.n_items),
        eye_array(data.n_items, dtype=bool, format="csr"),
    )
    return best_in_rows(lambda rows: (items[rows] @ users).toarray(), everyone, 1, themselves)


@register(
    "coserec",
    family="self-supervised",
    fidelity="checked",
    paper="liu2021robust",
    needs={"sequences"},
    baseline="sasrec",
)
class RobustAugmentation(SequenceContrast):
    """`cl4srec` with two gentler operators: replace an item by its closest, or insert that.

    The closest is first the one that shares most users, and after `warmup` the better of that and
    the nearest vector. Short histories are never cropped or reordered. A view is the mean of its
    states, where the authors join them end to end with padding.
    """

    class Config(SequenceContrast.Config):
        substitute: float = Field(0.1, ge=0, le=1, description="Share of the items replaced.")
        insert: float = Field(0.4, ge=0, le=1, description="Items inserted, as a share.")
        short: int = Field(4, ge=0, description="The most items of a short history.")
        warmup: Epochs = Field(5, description="Epochs before the vectors are consulted.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        super().pretrain(trainer)
        self._counted = companions(trainer.data)
        self.end_epoch(trainer)

    def end_epoch(self, trainer: Trainer) -> None:
        (ids, closeness), network = self._counted, sequential(trainer)
        ids = np.where(closeness > 0, ids, np.arange(len(ids))[:, None])
        if trainer.epoch >= trainer.span(self.config.warmup, 75):
            table = network.items.weight[:-1].numpy(force=True)
            themselves = eye_array(len(table), dtype=bool, format="csr")
            nearest, products = core.top_k(table, table, 1, exclude=themselves)
            ids = np.where(minmax_scale(products) > minmax_scale(closeness), nearest, ids)
        self.partners = np.append(ids, network.mask)

    def versions(self, runs: Runs, network: Sequential) -> list[Runs]:
        config, rng = self.config, self.rng
        longer = insert(runs, config.insert, self.partners, network.config.length, rng)
        others = super().versions(runs, network)
        return [substitute(runs, config.substitute, self.partners, rng), longer, *others]

    def choices(self, runs: Runs) -> Indices:
        counts = np.where(runs.lengths <= self.config.short, 3, 5)
        first = self.rng.integers(counts)
        return np.stack([first, (first + self.rng.integers(1, counts)) % counts])

    def contrast(self, states: Tensor, views: Windows, forward: Pass) -> Tensor:
        return twin_nce(mean_states(states, views), self.config.temperature)
