"""How many hits a voting ensemble keeps whatever a few fake users do (PORE's theorem)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainccinv, betaincinv

Floats = NDArray[np.floating[Any]]


def vote_bounds(votes: Floats, samples: int, risk: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's bounds on the chance of a vote. Each is wrong with chance ``risk``."""
    counts, copies = np.unique(votes, return_inverse=True)
    lower = np.where(counts > 0, betaincinv(counts, samples - counts + 1, risk), 0)
    upper = np.where(counts < samples, betainccinv(counts + 1, samples - counts, risk), 1)
    return lower[copies], upper[copies]


def fake_mass(users: int, size: int, fakes: int) -> float:
    """The samples that hold a given real user and some fake, over all samples of real users."""
    clean = np.prod(1 - size / (users + np.arange(1.0, fakes + 1)))
    with np.errstate(divide="ignore", over="ignore"):
        return float(size / ((users + fakes) * clean) - size / users)


def certified_hits(lower: Floats, upper: Floats, mass: float, each: int) -> NDArray[np.int64]:
    """For each user, the hits that the list is sure to keep.

    A row has as many bounds as the list is long, falling: ``lower`` for the user's best test items
    and ``upper`` for the best others. Each sample recommends ``each`` items. To leave fewer than r
    hits, fakes must lift all the best k - r + 1 others to the r-th test item, and their ``mass``
    has to be shared among those.
    """
    length = lower.shape[1]
    hits: NDArray[np.int64] = np.zeros(len(lower), np.int64)
    for kept in range(1, length + 1):
        rivals = upper[:, length - kept :: -1]
        shared = (rivals.cumsum(axis=1) + each * mass) / np.arange(1, rivals.shape[1] + 1)
        reach = np.minimum(shared.min(axis=1), rivals[:, 0] + mass)
        hits[lower[:, kept - 1] > reach * (1 + 1e-12)] = kept
    return hits
