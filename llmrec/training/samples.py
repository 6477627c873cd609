"""The batches of an epoch."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from llmrec import _core
from llmrec.core import Sampler
from llmrec.data import Dataset
from llmrec.errors import DataError
from llmrec.models.base import Floats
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
        self._items = data.matrix.indices

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        step = max(1, DRAW // self.batch_size) * self.batch_size
        for done in range(0, self.count, step):
            users = self._pool.take(
                rng.integers(len(self._pool), size=min(step, self.count - done))
            )
            rows = self._sampler.positives(users, seed=draw_seed(rng))[:, 0]
            negatives = self._sampler.negatives(users, seed=draw_seed(rng))
            positives = self._items.take(rows).astype(np.int64)
            columns = map(self._tensor, (users, positives, negatives, rows))
            yield from map(Batch, *(column.split(self.batch_size) for column in columns))

    def alternatives(self, batch: Batch, k: int, rng: np.random.Generator) -> Batch:
        """A stack of ``k`` versions of the batch, each with other positives of the same users.

        A sample's ``k`` positives are distinct unless its user has fewer items.
        """
        rows = self._sampler.positives(batch.users.numpy(force=True), k, seed=draw_seed(rng))
        positives = self._tensor(self._items.take(rows).T.astype(np.int64, order="C"))
        users, negatives = batch.users.expand(k, -1), batch.negatives.expand(k, -1)
        return Batch(users, positives, negatives, self._tensor(rows.T))

    def pick(self, batch: Batch, chances: Tensor, rng: np.random.Generator) -> Tensor:
        """For each sample, one of its ``alternatives``, drawn with the chances in its column."""
        return self._tensor(_core.pick(chances.numpy(force=True), self._lots(batch, rng)))

    def _lots(self, batch: Batch, rng: np.random.Generator) -> Floats:
        return rng.random(len(batch.users), np.float32)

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
