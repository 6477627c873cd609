"""What profiles and items have in common. No work grows with the square of an item's audience.

Only a matrix's first ``counted`` rows are evidence. A later row is described as if it were the only
one added, and a counted one by the others alone.
"""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from llmrec import _core
from llmrec.core._arrays import Pattern, SparseMatrix, compressed, dense, packed, whole


def peers(
    profiles: SparseMatrix, weights: ArrayLike, k: int, *, counted: int | None = None
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """For each row, ``k`` others of high cosine, and the ``weights`` that it shares with each.

    Ids are padded with -1. A row looks through its 24 rarest items, and in each item's audience at
    the 384 rows nearest to it in length. So larger data gives good peers and not always the best.
    """
    pattern, rows = _counting(profiles, counted)
    each = packed(dense("weights", weights, 1), np.float64)
    return _core.peers(pattern, each, rows, whole("k", k, 1))


def pair_lifts(
    profiles: SparseMatrix, *, counted: int | None = None, tight: float = 0.3
) -> dict[str, NDArray[np.float64]]:
    """For each stored entry, how well its item goes with the other items of its row.

    A pair's lift is log((c + 0.5) / (e + 0.5)), where c rows have both and e would by chance.
    ``mean`` and ``best`` are over the row's pairs, or NaN. ``tight`` counts the pairs that are left
    out of them: c is at least 5, 5 e, and that share of the rarer item's rows. Time is in the sum
    of the rows' squared lengths, so sample long rows.
    """
    if not isinstance(tight, Real) or not float(tight) >= 0:
        raise ValueError(f"tight must be at least 0, not {tight!r}")
    return _core.pair_lifts(*_counting(profiles, counted), tight)


def _counting(profiles: SparseMatrix, counted: int | None) -> tuple[Pattern, int]:
    pattern, _ = compressed("profiles", profiles)
    if pattern[2] > max(10**7, len(pattern[1])):
        raise ValueError("profiles has far more columns than entries: number the items from 0")
    return pattern, len(pattern[0]) - 1 if counted is None else whole("counted", counted, 0)
