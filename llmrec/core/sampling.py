"""Seeded draws of seen and unseen items."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from llmrec import _core
from llmrec.core._arrays import SparseMatrix, compressed, dense, packed, whole


class Sampler:
    """Draws from a users-by-items matrix whose stored entries are the seen items."""

    def __init__(self, seen: SparseMatrix) -> None:
        self._sampler = _core.Sampler(compressed("seen", seen)[0])

    def negatives(self, users: ArrayLike, *, seed: int) -> NDArray[np.int64]:
        """For each of ``users``, one unseen item, uniformly."""
        return self._sampler.negatives(_indices(users), whole("seed", seed, 0, bits=64))

    def positives(self, users: ArrayLike, k: int = 1, *, seed: int) -> NDArray[np.int64]:
        """For each of ``users``, ``k`` of their entries, as positions in the sorted CSR arrays.

        A user's draws are distinct unless they have fewer than ``k`` entries.
        """
        return self._sampler.positives(
            _indices(users), whole("k", k, 1), whole("seed", seed, 0, bits=64)
        )


def _indices(users: ArrayLike) -> NDArray[np.int64]:
    return packed(dense("users", users, 1, integers=True), np.int64)
