"""The validation score, as a callback that keeps its rows to itself."""

from collections.abc import Callable

import numpy as np

from llmrec.core import ranking_metrics
from llmrec.models.base import Indices, Ranker, Seen
from llmrec.seeds import stream
from llmrec.training.trainer import VALIDATION_USERS

K = 20


def validator(users: Indices, seen: Seen, held: Seen, seed: int) -> Callable[[Ranker], float]:
    """Mean NDCG@20. Row n of ``seen`` and of ``held`` belongs to the model's user ``users[n]``."""
    rows = np.flatnonzero(np.diff(held.indptr))
    if len(rows) > VALIDATION_USERS:
        rows = np.sort(stream(seed, "validation").choice(rows, VALIDATION_USERS, replace=False))
    users, seen, held = users[rows], seen[rows], held[rows]

    def validate(model: Ranker) -> float:
        return float(ranking_metrics(model.top_k(users, K, seen), held, K)["ndcg"].mean())

    return validate
