"""Target item analysis: of a pool of suspects, keep those who share a target."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.stats import rankdata

from llmrec.defenses.detection.classic.base import TOP, Directed, like
from llmrec.models.base import Floats, Seen

Mask = NDArray[np.bool_]


class Targeted(Directed):
    theta: int = Field(
        6, ge=1, description="A target has more suspects than this at its top rating."
    )


def analyse(ratings: Seen, pool: Mask, theta: int) -> tuple[Mask, list[int]]:
    """The users, and the targets in the order that they were found."""
    tops = like(ratings, 1.0 * (ratings.data == TOP))
    fans, counts, left, targets = tops.T.tocsr(), tops.T @ pool, pool.copy(), []
    while counts[item := int(counts.argmax())] > theta:
        row = fans[[item]]
        caught = row.indices[(row.data > 0) & left[row.indices]]
        left[caught] = False
        counts -= tops[caught].sum(axis=0)
        targets.append(item)
    return pool & ~left, targets


def tiers(values: Floats, pool: Mask, flagged: Mask) -> Floats:
    """The flagged, the rest of the pool, and everyone else; within each, by ``values``."""
    return np.asarray(rankdata(values) / (len(values) + 1) - 2 + pool + flagged)


def confirmed(ratings: Seen, pool: Mask, values: Floats, theta: int) -> Floats:
    return tiers(values, pool, analyse(ratings, pool, theta)[0])


def upper_cluster(values: Floats) -> Mask:
    """The higher of the two means, found exactly. It is empty if all values are equal."""
    ordered, below = np.sort(values - values.mean()), np.arange(1, len(values))
    between = ordered.cumsum()[:-1] ** 2 / (below * (len(values) - below))
    return np.asarray(values > np.sort(values)[between.argmax()])
