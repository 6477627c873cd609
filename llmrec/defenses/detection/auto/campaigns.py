"""From an item with an odd audience to the accounts behind it, and their other targets."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from llmrec.defenses.detection.auto.audiences import FEWEST, Audiences
from llmrec.defenses.detection.auto.signals import Signals
from llmrec.models.base import Floats, Indices

ROUNDS = 8
#: An item marks a campaign if this share of its accounts has it, so many times as often as others.
COMMON, LIFT = 0.1, 4
#: At first, no item is expected of more than this share of its accounts.
USUAL = 0.7
#: A target is taken over at least this much as fully as the most taken item.
TAKEN = 0.75
#: A mark's audience is at least this much as odd as the seed's, or it is just a shared taste.
ALIKE = 0.6
#: The most that one account's signals can say, as a logarithm of odds.
SURE = 5
#: The most items that are looked into.
MOST = 2000


@dataclass(frozen=True, eq=False)
class Group:
    audiences: Audiences
    #: The item that gave it away, and its best test: a signal, a share, the odd and all of its
    #: audience, and the usual share of odd ones.
    seed: int
    signal: str
    share: float
    odd: int
    size: int
    usual: float
    evidence: float
    #: The accounts that might belong, and the logarithm of the odds that each does.
    users: Indices
    odds: Floats
    targets: Indices

    @property
    def members(self) -> Indices:
        return self.users[self.odds > 0]


def find_groups(
    sides: list[Audiences], signals: Signals, lengths: Indices, free: NDArray[np.bool_], bar: float
) -> Iterator[Group]:
    """Explain the items whose evidence passes the bar, those with the oddest audiences first.

    Accounts that are explained stop being ``free``.
    """
    mixture = _Mixture(np.column_stack(list(signals.scores.values())), lengths)
    seeds: list[tuple[Audiences, int]] = []
    for side in sides:
        evidence = side.evidence()
        ranked = np.argsort(-evidence, kind="stable")[: min(MOST, (evidence > bar).sum())]
        seeds += [(side, item) for item in ranked.tolist()]
    for side, item in sorted(seeds, key=lambda seed: -seed[0].confirm(seed[1], free, bar)[0]):
        purity, test = side.confirm(item, free, bar)
        if not purity:
            continue
        alike = cache(partial(_alike, side, test, ALIKE * purity, free, bar))
        fitted = mixture.fit(side, item, purity, alike, signals.scores[side.tests[test][0]], free)
        best = int(side.surprises[item].argmax())
        counts = round(side.counts[item, best]), round(side.sizes[item])
        usual = side.null.means[item, best]
        (name, share), strength = side.tests[best], side.evidence(item)
        group = Group(side, item, name, share, counts[0], counts[1], usual, strength, *fitted)
        if len(group.members) >= FEWEST:
            free[group.members] = False
            for each in sides:
                each.forget(group.members)
            yield group


def _alike(
    side: Audiences, test: int, least: float, free: NDArray[np.bool_], bar: float, item: int
) -> bool:
    return bool(side.evidence(item) > bar / 2) and side.purity(item, test, free)[0] >= least


class _Mixture:
    """A campaign and everyone else. Each has its own mean signals, and its own rates for the items
    that mark the campaign.
    """

    def __init__(self, signals: Floats, lengths: Indices) -> None:
        self.signals, self.everyone = signals, np.count_nonzero(lengths)
        self.activity = lengths / lengths.sum() * self.everyone
        covariance = signals.T @ signals / len(signals) + 0.3 * np.eye(signals.shape[1])
        self.precision = np.linalg.inv(covariance)

    def fit(
        self,
        side: Audiences,
        seed: int,
        purity: float,
        alike: Callable[[int], bool],
        signal: Floats,
        free: NDArray[np.bool_],
    ) -> tuple[Indices, Floats, Indices]:
        """Candidates, their log odds, and the targets, by expectation and maximisation.

        The campaign's signals stay those of the seed's oddest accounts, or it drifts to some taste.
        At least as many of the seed's accounts are taken for genuine as its least odd ones imply.
        Candidates come at first from any item that the campaign has a good part of, so that its
        other targets are found, and later from the targets alone.
        """
        users = side.of(seed, free)
        genuine = min(1 - purity, float(np.mean(signal[users] < ndtri(0.2))) / 0.2)
        odds = np.where(signal[users] >= np.quantile(signal[users], 1 - purity), 5.0, -5.0)
        mean = self.signals[users[odds > 0]].mean(axis=0)
        sizes, targets = np.diff(side.side.indptr), np.array([seed])
        for number in range(ROUNDS):
            if (total := (weights := expit(odds)).sum()) < 1:
                break
            held = side.by_user[users].T @ weights
            inside = np.minimum(held / (total + 1), USUAL if number < ROUNDS // 2 else 0.95)
            outside = (1.02 * sizes - held + 1) / self.everyone
            outside[seed] = max(outside[seed], genuine * sizes[seed] / self.everyone)
            marks = np.flatnonzero((inside >= COMMON) & (held >= 3) & (inside > LIFT * outside))
            marks = np.array(
                [seed, *(each for each in marks.tolist() if each != seed and alike(each))]
            )
            shares = held[marks] / (sizes[marks] + 1)
            least = shares.max() * (TAKEN if number >= ROUNDS // 2 else TAKEN / 3)
            targets = marks[np.argsort(-shares, kind="stable")][: (shares >= least).sum()]
            users = np.unique(side.side[targets].indices).astype(np.int64)
            users = users[free[users]]

            chances = -np.expm1(-outside[marks] * self.activity[users, None])
            has = side.by_user[users][:, marks].toarray() > 0
            absent = (1 - inside[marks]) / np.maximum(1 - chances, 0.01)
            items = np.log(np.where(has, inside[marks] / chances, absent)).sum(axis=1)
            profile = ((self.signals[users] - mean / 2) @ self.precision @ mean).clip(-SURE, SURE)
            odds = np.log(total / self.everyone) + items + profile
        return users, odds, targets
