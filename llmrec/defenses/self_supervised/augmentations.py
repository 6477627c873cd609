"""Random views of histories. Each function changes every window, and keeps at least one item."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmrec.defenses.ranks import rank_within
from llmrec.models.base import Indices
from llmrec.models.windows import spans


class Runs(NamedTuple):
    """Windows of items, end to end."""

    items: Indices
    lengths: Indices

    @property
    def owners(self) -> Indices:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def positions(self) -> Indices:
        return spans(np.zeros_like(self.lengths), self.lengths)

    def where(self, kept: NDArray[np.bool_]) -> "Runs":
        return Runs(self.items[kept], np.bincount(self.owners[kept], minlength=len(self.lengths)))

    def stretch(self, share: float, least: int, rng: np.random.Generator) -> NDArray[np.bool_]:
        """A random contiguous share of each window."""
        sizes = np.maximum(share * self.lengths, least).astype(np.int64)
        along = self.positions - rng.integers(self.lengths - sizes + 1)[self.owners]
        return np.asarray((along >= 0) & (along < sizes[self.owners]))

    def some(self, share: float, least: int, rng: np.random.Generator) -> NDArray[np.bool_]:
        sizes = np.maximum(share * self.lengths, least).astype(np.int64)
        return np.asarray(
            rank_within(self.owners, rng.random(len(self.items))) < sizes[self.owners]
        )


def crop(runs: Runs, share: float, rng: np.random.Generator) -> Runs:
    return runs.where(runs.stretch(share, 1, rng))


def mask(runs: Runs, share: float, hidden: int, rng: np.random.Generator) -> Runs:
    return Runs(np.where(runs.some(share, 0, rng), hidden, runs.items), runs.lengths)


def reorder(runs: Runs, share: float, rng: np.random.Generator) -> Runs:
    places, items = np.flatnonzero(runs.stretch(share, 0, rng)), runs.items.copy()
    items[places] = items[places[np.lexsort([rng.random(len(places)), runs.owners[places]])]]
    return Runs(items, runs.lengths)


def substitute(runs: Runs, share: float, partners: Indices, rng: np.random.Generator) -> Runs:
    return Runs(np.where(runs.some(share, 1, rng), partners[runs.items], runs.items), runs.lengths)


def insert(
    runs: Runs, share: float, partners: Indices, most: int, rng: np.random.Generator
) -> Runs:
    """Put a partner before some items. A window that grows past ``most`` loses its oldest."""
    doubled = Runs(np.column_stack([partners[runs.items], runs.items]).ravel(), 2 * runs.lengths)
    chosen = runs.some(share, 1, rng)
    longer = doubled.where(np.column_stack([chosen, np.ones_like(chosen)]).ravel())
    return longer.where(longer.positions >= (longer.lengths - most)[longer.owners])


def picked(versions: Sequence[Runs], choices: Indices) -> Runs:
    """A window for each entry of each row of ``choices``, from the version that it names."""
    items, lengths = (np.concatenate(part) for part in zip(*versions, strict=True))
    windows = (choices * choices.shape[1] + np.arange(choices.shape[1])).ravel()
    return Runs(
        items[spans((lengths.cumsum() - lengths)[windows], lengths[windows])], lengths[windows]
    )
