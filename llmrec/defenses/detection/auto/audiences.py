"""Which items have more odd accounts in their audience than items of their size do."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import betaln, ndtri

from llmrec.data import Dataset
from llmrec.defenses.detection.auto.signals import COPIES, Signals
from llmrec.models.base import Direction, Floats, Indices, Seen

#: An account is odd in a signal if it is among this share of the accounts of its length.
SHARES = (0.03, 0.1, 0.3)
#: The smallest audience that is tested, and how many items of like size form one null model.
FEWEST, PEERS = 5, 100
#: The most surprise that a supporting fact can bring.
SUPPORT = 7
#: The share of an item's odd accounts that must stay odd without the item's own part.
KEPT = 0.6


def sides(data: Dataset) -> dict[Direction, Seen]:
    """Items by users: who is for each item, and with ratings who is against it."""
    matrix, span = data.matrix, np.ptp(data.matrix.data)
    stars = (matrix.data - matrix.data.min()) / span if span else np.ones(matrix.nnz)
    masks: dict[Direction, NDArray[np.bool_]] = {"push": stars >= 0.75, "nuke": stars <= 0.25}
    found = {}
    for direction, mask in masks.items():
        if mask.any():
            side = csr_array(
                (mask.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape
            ).T.tocsr()
            side.eliminate_zeros()
            found[direction] = side
    return found


def surprise(counts: Floats, sizes: Floats, means: Floats, spreads: Floats) -> Floats:
    """Minus the logarithm of the beta-binomial chance of so many or more, or a little less.

    ``spreads`` is the correlation within an audience. The tail is bounded by a geometric series.
    """
    counts, sizes, means, spreads = np.broadcast_arrays(counts, sizes, means, spreads)
    found, high = np.zeros(counts.shape), counts > means * sizes
    k, n, weight = counts[high], sizes[high], 1 / spreads[high] - 1
    a, b = means[high] * weight, (1 - means[high]) * weight
    logs = betaln(k + a, n - k + b) - betaln(a, b) - betaln(k + 1, n - k + 1) - np.log1p(n)
    ratios = (n - k) * (k + a) / ((k + 1) * np.maximum(n - k - 1 + b, 1e-9))
    terms = np.minimum(n - k + 1, 1 / np.maximum(1 - ratios, 1e-9))
    found[high] = np.maximum(0, -logs - np.log(terms))
    return found


@dataclass(frozen=True, eq=False)
class Null:
    """For each item and test: the usual share of odd accounts, and how much audiences differ."""

    means: Floats
    spreads: Floats

    @classmethod
    def fit(cls, counts: Floats, sizes: Floats) -> Null:
        """By moments, over items of like size, less the most surprising: those may be attacks."""
        means, spreads = np.full(counts.shape, 0.5), np.full(counts.shape, 0.5)
        order = np.argsort(sizes, kind="stable")[(sizes < FEWEST).sum() :]
        for items in (
            np.array_split(order, max(1, min(len(order) // PEERS, 30))) if len(order) else ()
        ):
            n = sizes[items, None]
            shares, least = counts[items] / n, np.clip(1 / n.mean(), 0.003, 0.02)
            kept = shares.argsort(axis=0).argsort(axis=0) < len(items) - min(8, len(items) // 8)
            for _ in range(2):
                mean = ((shares * kept).sum(axis=0) + 0.5) / (kept.sum(axis=0) + 1)
                excess = (shares - mean) ** 2 / (mean * (1 - mean)) - 1 / n
                spread = ((excess * kept).sum(axis=0) / ((1 - 1 / n) * kept).sum(axis=0)).clip(
                    least, 0.9
                )
                kept = surprise(counts[items], n, mean, spread) < np.log(20 * len(items))
            means[items], spreads[items] = mean, spread
        return cls(means, spreads)


class Audiences:
    """One side of every item, tested in every signal at every share.

    Odd accounts are needed for a finding. Two facts about the item can support one: an audience of
    unusually light accounts, and unusually unanimous ratings. Fans show those too, so each counts
    for only so much.
    """

    def __init__(
        self, data: Dataset, direction: Direction, side: Seen, signals: Signals, twins: Indices
    ) -> None:
        self.direction, self.side, self.by_user = direction, side, side.T.tocsr()
        self._signals = signals
        self.tests = [
            (name, share)
            for name in signals.scores
            for share in SHARES[: 1 if name == "best-sellers" else None]
        ]
        odd = np.column_stack([signals.scores[name] > -ndtri(share) for name, share in self.tests])
        self._copied = np.array([name in COPIES for name, _ in self.tests])
        self._odd, self._unshared = (
            odd,
            self.by_user - self.by_user * data.seen[twins],
        )
        self.counts, self.sizes = self._count(np.arange(data.n_users)), np.diff(side.indptr) * 1.0
        self.null = Null.fit(self.counts, self.sizes)

        lengths, self.support = data.lengths, np.zeros(data.n_items)
        facts: list[tuple[Any, Any]] = [
            (side @ (lengths <= np.median(lengths[lengths > 0])), self.sizes)
        ]
        if span := np.ptp(data.matrix.data):
            extreme = data.matrix.data == data.matrix.data.min() + span * (direction == "push")
            facts.append(
                (np.bincount(data.matrix.indices, extreme, data.n_items), data.popularity * 1.0)
            )
        for counts, sizes in facts:
            null = Null.fit(counts[:, None], sizes)
            found = surprise(counts, sizes, null.means[:, 0], null.spreads[:, 0])
            self.support += np.minimum(found, SUPPORT) - np.log1p(SUPPORT)
        self.surprises = self._surprises(np.arange(data.n_items))

    def _count(self, users: Indices) -> Floats:
        counts = np.zeros((self.side.shape[0], len(self.tests)))
        for edges, tests in (self.by_user, ~self._copied), (self._unshared, self._copied):
            counts[:, tests] = edges[users].T @ self._odd[users][:, tests].astype(np.float32)
        return counts

    def _surprises(self, items: Indices) -> Floats:
        sizes, null = self.sizes[items, None], self.null
        return surprise(self.counts[items], sizes, null.means[items], null.spreads[items]) * (
            sizes >= FEWEST
        )

    def evidence(self, items: Any = slice(None)) -> Any:
        """Under the null model, one test's exceeds x with a chance below exp(-x).

        It is the mean of two bets, one of which needs no support.
        """
        own = self.surprises[items].max(axis=-1)
        return own + np.logaddexp(0, np.minimum(self.support[items], 2 * own)) - np.log(2)

    def purity(self, item: int, test: int, free: NDArray[np.bool_]) -> tuple[float, float]:
        """The share of the audience that must be odd on purpose, and how surprising that is.

        Both leave out the item's own part: a best-seller's holders look like bandwagon riders just
        for holding it.
        """
        users, (name, share) = self.of(item, free), self.tests[test]
        odd = min(self.counts[item, test], self._signals.odd_without(name, share, users, item))
        if odd < KEPT * self.counts[item, test]:
            return 0, 0
        usual, spread = min(share, self.null.means[item, test]), self.null.spreads[item, test]
        found = surprise(*map(np.array, (float(odd), float(len(users)), usual, spread)))
        return (odd / max(1, len(users)) - usual) / (1 - usual), float(found)

    def confirm(self, item: int, free: NDArray[np.bool_], bar: float) -> tuple[float, int]:
        """The highest purity, and its test, among those that are half as strong as is needed."""
        needed, best = min(self.surprises[item].max(), bar) / 2, (0.0, 0)
        if self.evidence(item) > bar and len(self.of(item, free)) >= FEWEST:
            for test in np.flatnonzero(self.surprises[item] >= needed).tolist():
                purity, found = self.purity(item, test, free)
                best = max(best, (purity, test)) if found >= needed else best
        return best

    def of(self, item: int, free: NDArray[np.bool_] | None = None) -> Indices:
        users = self.side.indices[self.side.indptr[item] : self.side.indptr[item + 1]]
        return (users if free is None else users[free[users]]).astype(np.int64)

    def forget(self, users: Indices) -> None:
        """Take accounts that are explained out of every audience."""
        leaving = np.bincount(self.by_user[users].indices, minlength=len(self.sizes))
        self.counts -= self._count(users)
        self.sizes -= leaving
        items = np.flatnonzero(leaving)
        self.surprises[items] = self._surprises(items)
        self.support[items] = np.minimum(self.support[items], 0)
