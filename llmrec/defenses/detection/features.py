"""Tables of profile features, with a row for each user."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from llmrec import core
from llmrec.errors import IncompatibleError
from llmrec.models.base import Floats, Seen

#: The most visits to pairs of users that DegSim may take: about a minute.
VISITS = 3 * 10**10
#: The most rating levels that are told apart.
LEVELS = 10


def features(ratings: Seen, names: Sequence[str]) -> Floats:
    """Any of the core's features, and two kinds of DegSim': ``weighted`` and ``per-level``."""
    found = core.profile_features(ratings, degsim=False)
    if set(names) & {"mud", "rud", "qud", "entropy"}:
        found |= core.degree_features(ratings)
    for name in set(names) & {"degsim", "weighted", "per-level"}:
        _require_few_pairs(ratings)
        found[name] = (
            _per_level(ratings)
            if name == "per-level"
            else core.degsim(ratings, min_overlap=2, full_overlap=50 if name == "weighted" else 1)
        )
    return np.column_stack([found[name] for name in names])


def _require_few_pairs(ratings: Seen) -> None:
    if (visits := np.square(np.bincount(ratings.indices), dtype=np.float64).sum() / 2) > VISITS:
        raise IncompatibleError(
            f"DegSim would compare {visits:.1e} pairs of ratings, and the limit is {VISITS:.0e}. "
            "Use auto, or take fewer users with --sample-users."
        )


def _per_level(ratings: Seen) -> NDArray[np.float64]:
    """Over the rating levels, how far a user's DegSim among ratings of that level is from usual."""
    values, total = ratings.data, np.zeros(ratings.shape[0])
    if len(np.unique(values)) > LEVELS:
        values = np.rint((values - values.min()) / np.ptp(values) * 4)
    for level in np.unique(values):
        own = csr_array(
            (1.0 * (values == level), ratings.indices, ratings.indptr), ratings.shape, copy=True
        )
        own.eliminate_zeros()
        similar = core.degsim(own, min_overlap=1, cosine=True)
        total += abs(similar - similar.mean())
    return total


def standardised(table: Floats) -> Floats:
    spreads = table.std(axis=0)
    return np.asarray((table - table.mean(axis=0)) / np.where(spreads > 0, spreads, 1))


def eighteen(ratings: Seen) -> Floats:
    """RAdaBoost's features: the core's ten, and eight of what a profile is filled with."""
    lengths = np.maximum(np.diff(ratings.indptr), 1)
    counts = np.bincount(ratings.indices, minlength=ratings.shape[1])
    popular = np.zeros(len(counts), bool)
    popular[np.argsort(-counts, kind="stable")[: max(1, len(counts) // 5)]] = True

    def tally(marked: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.diff(np.concatenate([[0], marked.cumsum()])[ratings.indptr])

    values = ratings.data
    head = tally(popular[ratings.indices])
    tail = np.diff(ratings.indptr) - head
    middle = values[np.abs(values - values.mean()).argmin()]
    return np.column_stack(
        [
            *core.profile_features(ratings, degsim=False).values(),
            lengths / len(counts),
            head / popular.sum(),
            head / lengths,
            tail / max(1, (~popular).sum()),
            tail / lengths,
            *(tally(values == level) / lengths for level in (values.max(), values.min(), middle)),
        ]
    )
