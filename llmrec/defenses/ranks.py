"""Ranks within groups, such as each user's links or each item's triples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmrec.models.base import Indices


def rank_within(groups: NDArray[Any], values: NDArray[Any]) -> Indices:
    """Each value's place in its group, from 0 for the lowest. Ties keep their order."""
    order = np.lexsort([values, groups])
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return ranks
