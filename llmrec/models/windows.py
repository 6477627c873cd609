"""Ordered histories, and the stretches of them that a sequential model reads."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from llmrec.data import Dataset
from llmrec.models.base import Indices


@dataclass(frozen=True)
class Windows:
    """Runs of items that lie end to end, with no padding. Each entry is a token."""

    items: Tensor
    #: The number of tokens in each window, at least one.
    lengths: Tensor
    #: If given, these are read in place of the items' own vectors.
    vectors: Tensor | None = None

    @cached_property
    def starts(self) -> Tensor:
        """Each window's first token, and then the number of tokens."""
        return torch.cat([self.lengths.new_zeros(1), self.lengths.cumsum(0)])

    @cached_property
    def owners(self) -> Tensor:
        """Each token's window."""
        return torch.repeat_interleave(self.lengths)

    @cached_property
    def positions(self) -> Tensor:
        """Each token's place in its window."""
        return torch.arange(len(self.items), device=self.items.device) - self.starts[self.owners]

    @property
    def lasts(self) -> Tensor:
        """Each window's last token."""
        return self.starts[1:] - 1

    def lengthened(self, item: int) -> tuple[Windows, Tensor]:
        """The windows with this item after each, and the new place of each old token."""
        places = torch.arange(len(self.items), device=self.items.device) + self.owners
        items = self.items.new_full((len(places) + len(self.lengths),), item)
        return Windows(items.index_copy_(0, places, self.items), self.lengths + 1), places

    def padded(self, values: Tensor) -> Tensor:
        """Values of tokens as windows by positions, with zeros after each window's end."""
        shape = len(self.lengths), int(self.lengths.max()), *values.shape[1:]
        return values.new_zeros(shape).index_put((self.owners, self.positions), values)


class Histories(NamedTuple):
    """Every user's items in order, repeats included."""

    items: Indices
    #: Where each user's items begin, and then their number.
    starts: Indices

    @classmethod
    def of(cls, data: Dataset) -> Histories:
        users, items = (data.sequences[name].to_numpy() for name in ("user", "item"))
        return cls(items.astype(np.int64), np.searchsorted(users, np.arange(data.n_users + 1)))

    @property
    def lengths(self) -> Indices:
        return np.diff(self.starts)

    @property
    def users(self) -> Indices:
        """The user of each of ``items``."""
        return np.repeat(np.arange(len(self.starts) - 1), self.lengths)

    def followed_by(self, later: Histories) -> Histories:
        order = np.argsort(np.concatenate([self.users, later.users]), kind="stable")
        return Histories(
            np.concatenate([self.items, later.items])[order], self.starts + later.starts
        )

    def latest(self, users: Indices, most: int) -> tuple[Indices, Indices]:
        """Where the last items of each user begin, and how many they are."""
        ends = self.starts[users + 1]
        counts = np.minimum(ends - self.starts[users], most)
        return ends - counts, counts

    def windows(self, begins: Indices, counts: Indices, device: torch.device | str) -> Windows:
        arrays = self.items[spans(begins, counts)], counts
        return Windows(*(torch.from_numpy(each).to(device) for each in arrays))


def spans(begins: Indices, counts: Indices) -> Indices:
    """The ranges with these beginnings and sizes, end to end."""
    shifts: Indices = np.repeat(begins - (counts.cumsum() - counts), counts)
    return shifts + np.arange(len(shifts))
