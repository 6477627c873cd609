"""The measures of one set of lists. Only real users are scored, over the whole catalogue."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmrec.core import ranking_metrics
from llmrec.errors import MethodError
from llmrec.metrics.exposure import exposure
from llmrec.models.base import Indices, Seen

#: The length of the lists, and the depth at which accuracy is taken.
DEPTH, K = 50, 20
ACCURACY = (f"ndcg@{K}", f"recall@{K}", f"hr@{K}")
EXPOSURE = (f"target_hr@{DEPTH}", f"target_ndcg@{K}")
#: Accuracy for thirds of the users by activity; on the most popular fifth of items, and the rest.
ACTIVITY = tuple(f"ndcg@{K}_{group}_users" for group in ("light", "medium", "heavy"))
POPULARITY = tuple(f"recall@{K}_{group}_items" for group in ("head", "tail"))
HEAD = 0.2


def mean(values: NDArray[Any]) -> float | None:
    """Of the values that are defined."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else None


def accuracy(lists: NDArray[Any], test: Seen) -> dict[str, float | None]:
    return {f"{name}@{K}": mean(values) for name, values in ranking_metrics(lists, test, K).items()}


def accuracy_by_group(
    lists: NDArray[Any], test: Seen, lengths: Indices, popularity: Indices
) -> dict[str, float | None]:
    ndcg = ranking_metrics(lists, test, K)["ndcg"]
    thirds = np.array_split(np.argsort(lengths, kind="stable"), len(ACTIVITY))
    found = {name: mean(ndcg[users]) for name, users in zip(ACTIVITY, thirds, strict=True)}
    head = np.argsort(-popularity, kind="stable").argsort() < HEAD * len(popularity)
    for name, items in zip(POPULARITY, (head, ~head), strict=True):
        part = test.copy()
        part.data = items[part.indices]
        part.eliminate_zeros()
        found[name] = mean(ranking_metrics(lists, part, K)["recall"])
    return found


def item_exposure(lists: NDArray[Any], seen: Seen) -> dict[str, NDArray[np.float64]]:
    """The measures of ``EXPOSURE`` for every item. A set of targets has their mean."""
    owners = np.bincount(seen.indices, minlength=seen.shape[1])
    values = exposure(lists, owners, DEPTH)["hr"], exposure(lists, owners, K)["ndcg"]
    return dict(zip(EXPOSURE, values, strict=True))


def checked_lists(lists: Any, seen: Seen) -> NDArray[Any]:
    """Lists from any recommender, refused if they would give wrong measures."""
    lists = np.asarray(lists)
    try:
        if lists.shape != (seen.shape[0], DEPTH):
            raise ValueError(f"their shape is {lists.shape}, not {(seen.shape[0], DEPTH)}")
        if np.nansum(ranking_metrics(lists, seen, DEPTH)["hr"]):
            raise ValueError("they hold items that were to be excluded")
        ordered = np.sort(lists, axis=1)
        if ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any():
            raise ValueError("a list holds an item twice")
    except ValueError as error:
        raise MethodError(
            f"The model's top_k gave lists that cannot be scored: {error}."
        ) from error
    return np.asarray(lists, np.int16 if seen.shape[1] < 2**15 else np.int32)
