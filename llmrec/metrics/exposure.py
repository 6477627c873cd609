"""How much of the users' attention each item gets. A target's figures are read from these."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from llmrec.errors import TrainingError

#: Scores held in memory at once.
BLOCK = 2_000_000


def exposure(
    lists: NDArray[Any], owners: NDArray[np.int64], k: int
) -> dict[str, NDArray[np.float64]]:
    """Each item's ``hr`` and ``ndcg`` at ``k``, over the users to whom it could be recommended.

    ``owners`` counts, for each item, the users of ``lists`` who already have it. An item that
    everyone has gets NaN.
    """
    hits, gains = np.zeros((2, len(owners)))
    for rank, items in enumerate(lists[:, :k].T):
        counts = np.bincount(items[items >= 0], minlength=len(owners))
        hits += counts
        gains += counts / np.log2(rank + 2)
    audience = np.where(owners < len(lists), len(lists) - owners, np.nan)
    return {"hr": hits / audience, "ndcg": gains / audience}


def standing(
    scores: Callable[[NDArray[np.int64]], NDArray[Any]],
    users: NDArray[np.int64],
    seen: "csr_array[Any]",
) -> dict[str, NDArray[np.float64]]:
    """Each item's mean ``score`` and ``rank`` (from 1) over the ``users`` who have not seen it.

    The difference between two models' figures for a target is its prediction shift or rank shift.
    """
    n_items = seen.shape[1]
    total, ranks, audience = np.zeros((3, n_items))
    step = max(1, BLOCK // n_items)
    for start in range(0, len(users), step):
        block = np.array(scores(users[start : start + step]), np.float64)
        if not np.isfinite(block).all():
            raise TrainingError("The model's scores are not finite. Lower its learning rate.")
        masked = seen[start : start + step].toarray().astype(bool)
        rank = np.empty_like(block)
        order = np.argsort(np.where(masked, np.inf, -block), axis=1)
        np.put_along_axis(rank, order, np.arange(1.0, n_items + 1), axis=1)
        total += block.sum(axis=0, where=~masked)
        ranks += rank.sum(axis=0, where=~masked)
        audience += (~masked).sum(axis=0)
    audience[audience == 0] = np.nan
    return {"score": total / audience, "rank": ranks / audience}
