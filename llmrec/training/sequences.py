"""The batches of an epoch, for a model that reads histories in order."""

from collections.abc import Iterator

import numpy as np

from llmrec.data import Dataset
from llmrec.errors import DataError
from llmrec.models.base import Floats, Indices
from llmrec.models.network import Batch, Rivals
from llmrec.models.sequential import Sequential, in_batches
from llmrec.models.windows import Histories, spans
from llmrec.seeds import draw_seed
from llmrec.training.samples import Samples


class SequenceSamples(Samples):
    """An epoch cuts the histories into windows that overlap by one item, and reads each once."""

    def __init__(self, data: Dataset, network: Sequential, device: str) -> None:
        super().__init__(data, network.config, device)
        self._network, self._seen, self.histories = network, data.seen, Histories.of(data)
        self._owners = self.histories.users
        self._users = np.flatnonzero((self.histories.lengths > 1) & (data.lengths < data.n_items))
        if not len(self._users):
            raise DataError(
                f"No user of {data.name} has two events to train on and an unchosen item."
            )
        pairs = data.owners * data.n_items + self._items
        self._rows = np.searchsorted(pairs, self._owners * data.n_items + self.histories.items)

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        for begins, counts in self.runs(rng):
            windows = self.histories.windows(begins, counts, self._device)
            task = self._network.pose(windows, rng)
            events = spans(begins, counts)[task.answers.numpy(force=True)]
            users, catalogue = self._owners[events], self._seen.shape[1]
            negatives = self._sampler.negatives(users, seed=draw_seed(rng))
            columns = users, self.histories.items[events], negatives, self._rows[events]
            shared = rng.choice(catalogue, min(self._network.config.negatives, catalogue), False)
            chosen = self._seen[self._owners[begins]][:, shared].toarray()
            rivals = Rivals(self._tensor(shared), self._tensor(chosen))
            own, true, false, rows = map(self._tensor, columns)
            yield Batch(own, true, false, rows, task.places, task.inputs, rivals)

    def runs(self, rng: np.random.Generator) -> Iterator[tuple[Indices, Indices]]:
        """For each batch, where its windows begin in ``histories`` and how long they are."""
        begins, counts = self._cut(rng)
        order = rng.permutation(len(begins))
        for part in in_batches(counts[order] - 1, self.batch_size):
            yield begins[order[part]], counts[order[part]]

    def alternatives(self, batch: Batch, k: int, rng: np.random.Generator) -> Batch:
        """A stack of ``k`` versions of the batch. Each reorders the samples of every window."""
        owners = _windows_of(batch)
        order, counts = np.argsort(owners + rng.random(len(owners)) / 2), np.bincount(owners)
        firsts = (counts.cumsum() - counts)[owners]
        turned = (order.argsort() - firsts + np.arange(k)[:, None]) % counts[owners]
        return batch.take(self._tensor(order[firsts + turned]))

    def _lots(self, batch: Batch, rng: np.random.Generator) -> Floats:
        """A window's samples share their number, so an even choice still takes each just once."""
        owners = _windows_of(batch)
        return rng.random(int(owners.max()) + 1, np.float32).take(owners)

    def _cut(self, rng: np.random.Generator) -> tuple[Indices, Indices]:
        config, histories = self._network.config, self.histories
        if config.sampling == "users":
            return histories.latest(self._users, config.length + 1)
        firsts, steps = histories.starts[self._users], histories.lengths[self._users] - 1
        lead = rng.integers(config.length, size=len(steps)) * (steps > config.length)
        pieces = -(-(steps + lead) // config.length)
        user = np.repeat(np.arange(len(steps)), pieces)
        nominal = spans(np.zeros_like(pieces), pieces) * config.length - lead[user]
        begins, ends = np.maximum(nominal, 0), np.minimum(nominal + config.length, steps[user])
        return firsts[user] + begins, ends - begins + 1


def _windows_of(batch: Batch) -> Indices:
    assert batch.windows is not None
    return batch.windows.owners[batch.places].numpy(force=True)
