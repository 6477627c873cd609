"""The batches of an epoch."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from llmrec.core import Sampler
from llmrec.data import Dataset
from llmrec.errors import DataError
from llmrec.models.network import Batch, Network
from llmrec.models.own import ByUser
from llmrec.seeds import draw_seed

#: Batches are drawn this many samples at a time, so that they stay in the cache.
DRAW = 1 << 17
#: Beyond this many samples, an epoch has more batches and not larger ones.
LARGE = 6_000_000


class Samples:
    """Draws as many samples in an epoch as the data has distinct pairs."""

    def __init__(self, data: Dataset, config: Network.Config, device: str) -> None:
        lengths = data.lengths
        usable = np.flatnonzero((lengths > 0) & (lengths < data.n_items))
        if not len(usable):
            raise DataError(f"No user of {data.name} has both a chosen and an unchosen item.")
        self.count = int(lengths[usable].sum())
        self.batch_size = batch_size(self.count, config)
        self._pool = usable if config.sampling == "users" else np.repeat(usable, lengths[usable])
        self._sampler, self._device = Sampler(data.matrix), device
        self._items = data.matrix.indices.astype(np.int64)

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        step = max(1, DRAW // self.batch_size) * self.batch_size
        for done in range(0, self.count, step):
            users = self._pool[rng.integers(len(self._pool), size=min(step, self.count - done))]
            rows = self._sampler.positives(users, seed=draw_seed(rng))[:, 0]
            negatives = self._sampler.negatives(users, seed=draw_seed(rng))
            columns = map(self._tensor, (users, self._items[rows], negatives, rows))
            yield from map(Batch, *(column.split(self.batch_size) for column in columns))

    def alternatives(self, batch: Batch, k: int, rng: np.random.Generator) -> Batch:
        """``k`` copies of the batch end to end, each with other positives of the same users.

        A sample's ``k`` positives are distinct unless its user has fewer items.
        """
        users = batch.users.numpy(force=True)
        rows = self._sampler.positives(users, k, seed=draw_seed(rng)).T.ravel()
        positives = self._tensor(self._items[rows])
        return Batch(batch.users.tile(k), positives, batch.negatives.tile(k), self._tensor(rows))

    def lots(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        """For each sample, a uniform number with which to choose among its ``alternatives``."""
        return self._tensor(rng.random(len(batch.users), np.float32))

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)


class UserSamples(Samples):
    """For a network that poses its own batches."""

    def __init__(self, data: Dataset, network: ByUser, device: str) -> None:
        super().__init__(data, network.config, device)
        if not len(network.trainable(data)):
            raise DataError(f"No user of {data.name} has enough events for {network.about.name}.")
        self._data, self._network = data, network

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        return self._network.batches(self._data, rng)


def batch_size(samples: int, config: Network.Config) -> int:
    if config.batch != "auto":
        return config.batch
    return max(config.smallest, 1 << round(np.log2(min(samples, LARGE) / config.steps + 1)))
