"""Many accounts whose items were drawn at random. They need share no target.

Ranks cannot show such a crowd, since it fills the ranks of its own length. This test needs none.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from llmrec.data import Dataset
from llmrec.models.base import Direction, Floats, Indices, Seen

#: Shares of the chart's top that are left out, so that best-sellers cannot hide the padding.
HEADS = (0, 0.05)
#: An account fits a blind draw within this many standard errors.
WINDOW = 3
#: Accounts are judged if real tastes lie this many standard errors away, as long profiles' do.
GAPS = (5, 8, 12, 18)
#: The fewest items that an account is judged by, and the fewest accounts in a crowd.
ITEMS, ACCOUNTS = 10, 20
#: A crowd reaches at least this share of the items that blind draws would. A niche does not.
REACH = 0.9


@dataclass(frozen=True, eq=False)
class Crowd:
    members: Indices
    #: For each member, how many standard errors its items lie below those of real tastes.
    distances: Floats
    #: The accounts in the fuller of the two windows beside the crowd's.
    beside: int
    chance: float


def find_crowd(data: Dataset, free: NDArray[np.bool_], false_alarms: float) -> Crowd | None:
    """The mean popularity of blind draws is the catalogue's, with a known standard error.

    Real tastes lie far above it and vary widely, so a window around it holds no more accounts
    than the next one does. A spike there is a crowd.
    """
    crowds = (crowd for head in HEADS for crowd in _spikes(data, free, head))
    sure = [crowd for crowd in crowds if crowd.chance < false_alarms]
    return max(sure, key=lambda crowd: len(crowd.members) - crowd.beside, default=None)


def _spikes(data: Dataset, free: NDArray[np.bool_], head: float) -> Iterator[Crowd]:
    popularity = data.popularity
    pool = (popularity > 0) & (popularity <= np.quantile(popularity[popularity > 0], 1 - head))
    logs = np.log1p(popularity[pool])
    if not np.ptp(logs):
        return
    others = np.log(np.maximum(popularity, 1))  # log1p of the count without the account itself
    standard = (others - logs.mean()) / logs.std() * pool
    counts = np.asarray(data.seen @ pool.astype(np.float64), np.float64)
    errors = data.seen @ standard / np.sqrt(np.maximum(counts, 1))
    usual = np.average(standard, weights=popularity * pool) * np.sqrt(counts)
    windows, tests = np.rint(errors / (2 * WINDOW)), len(HEADS) * len(GAPS)
    for gap in GAPS:
        judged = free & (counts >= ITEMS) & (usual > gap)
        members = np.flatnonzero(judged & (windows == 0))
        reached = np.count_nonzero(pool[np.unique(data.seen[members].indices)])
        blind = -np.expm1(np.log1p(-counts[members] / (pool.sum() + 1)).sum()) * pool.sum()
        if len(members) >= ACCOUNTS and reached >= REACH * blind:
            beside = max(int((judged & (windows == side)).sum()) for side in (-1, 1))
            chance = tests * float(binom.sf(len(members) - 1, len(members) + beside, 0.5))
            yield Crowd(members, (usual - np.abs(errors))[members], beside, chance)


def aims(
    crowd: Crowd, sides: dict[Direction, Seen], false_alarms: float
) -> tuple[Direction, Indices]:
    """The items that the crowd praises, or pans, more often than scattered choices would."""
    found = {}
    for direction, side in sides.items():
        counts, size = side[:, crowd.members].sum(axis=1), len(crowd.members)
        rate = counts.sum() / max(1, np.count_nonzero(counts)) / size
        items = np.flatnonzero(binom.sf(counts - 1, size, rate) * len(counts) < false_alarms)
        found[direction] = items[np.argsort(-counts[items], kind="stable")]
    return max(found.items(), key=lambda each: len(each[1]))
