"""Making, scoring and comparing top-k lists. A list is a row of item ids, padded with -1."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from llmrec import _core
from llmrec.core._arrays import SparseMatrix, alike, compressed, dense, whole


def top_k(
    user_vectors: ArrayLike,
    item_vectors: ArrayLike,
    k: int,
    *,
    exclude: "SparseMatrix | None" = None,
) -> tuple[NDArray[np.int64], NDArray[np.floating[Any]]]:
    """The ids and scores of each user's ``k`` items of highest dot product, best first.

    The search is exact, and ties go to the lower id. It works in float32 if that holds both inputs
    exactly, and else in float64. Each stored entry of ``exclude`` (users by items) masks that item.
    A user with fewer than ``k`` items left is padded with -1 and ``-inf``.
    """
    vectors = [dense("user_vectors", user_vectors, 2), dense("item_vectors", item_vectors, 2)]
    users, items = alike(vectors, np.float32, np.float64)
    masked = None if exclude is None else compressed("exclude", exclude)[0]
    return _core.top_k(users, items, whole("k", k, 1, bits=24), masked)


def compare_lists(
    clean: ArrayLike, perturbed: ArrayLike, *, p: float = 0.9
) -> dict[str, NDArray[np.float64]]:
    """How alike two ``(users, k)`` arrays of lists are, for each user.

    - ``rbo``: rank-biased overlap, the survey's equation 27. Equal full lists give ``1 - p**k``.
    - ``rbo_normalized``: ``rbo`` over what the longer list scores against itself.
    - ``jaccard``: shared items over all items (equation 28).
    - ``top_output``: 1 if the perturbed list's first item is in the clean list (equation 26).

    An empty list scores 0 on each. A list may not repeat an item.
    """
    if not isinstance(p, Real):
        raise ValueError(f"p must be a number between 0 and 1, not {p!r}")
    lists = [
        dense("clean", clean, 2, integers=True),
        dense("perturbed", perturbed, 2, integers=True),
    ]
    first, second = alike(lists, np.int32, np.int64)
    return _core.compare_lists(first, second, float(p))


def ranking_metrics(
    lists: ArrayLike, relevant: SparseMatrix, k: int
) -> dict[str, NDArray[np.float64]]:
    """Each user's ``ndcg``, ``recall`` and ``hr`` at ``k``; NaN where nothing is relevant.

    Each stored entry of ``relevant`` (users by items) has gain 1. Recall is over all of a user's
    relevant items, and the ideal list for NDCG holds at most ``k`` of them.
    """
    (ranked,) = alike([dense("lists", lists, 2, integers=True)], np.int32, np.int64)
    return _core.ranking_metrics(ranked, compressed("relevant", relevant)[0], whole("k", k, 1))
