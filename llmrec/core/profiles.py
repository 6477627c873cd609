"""Features of users' rating profiles, as fraudster detectors use them."""

import numpy as np
from numpy.typing import NDArray

from llmrec import _core
from llmrec.core._arrays import Pattern, SparseMatrix, compressed, packed, whole


def profile_features(
    ratings: SparseMatrix, *, neighbors: int = 20, min_overlap: int = 5, degsim: bool = True
) -> dict[str, NDArray[np.float64]]:
    """One value of each feature for each row of a users-by-items matrix.

    Every stored entry is a rating, zero included. Below, d is a rating less its item's mean, c is
    the item's number of ratings, a user's *top* items are those with their highest rating, and the
    rest are *fillers*. A mean over nothing is 0.

    - ``degsim``: mean Pearson correlation with the ``neighbors`` most similar users. A pair with
      fewer than ``min_overlap`` co-rated items, or no variance on them, has correlation 0.
    - ``wda``: sum of ``|d| / c``. ``rdma``: its mean. ``wdma``: mean of ``|d| / c**2``.
    - ``meanvar``: mean of ``d**2`` without one top item, the one that makes it least.
    - ``lengthvar``: distance from the mean length, over the sum of all squared such distances.
    - ``fmv``: mean of ``d**2`` over fillers. ``fmd``: mean of ``|d|``.
    - ``fac``: correlation of the ratings with their items' means.
    - ``fmtd``: the top rating less the fillers' mean.
    - ``tmf``: the largest share of all users' top items that one of this user's top items has.

    DegSim takes time in the sum of ``c**2``, and the rest in the number of ratings. Pass
    ``degsim=False`` to leave it out.
    """
    nearest = whole("neighbors", neighbors, 1), whole("min_overlap", min_overlap, 0), 1, False
    pattern, values = _arrays(ratings)
    features = _core.profile_features(pattern, values)
    return {"degsim": _core.degsim(pattern, values, *nearest), **features} if degsim else features


def degsim(
    ratings: SparseMatrix,
    *,
    neighbors: int = 20,
    min_overlap: int = 5,
    full_overlap: int = 1,
    cosine: bool = False,
) -> NDArray[np.float64]:
    """DegSim and its variants.

    A pair with fewer than ``full_overlap`` co-rated items keeps only that share of its similarity.
    ``cosine`` takes the cosine of whole rows in place of Pearson's correlation.
    """
    overlaps = whole("min_overlap", min_overlap, 0), whole("full_overlap", full_overlap, 1)
    return _core.degsim(
        *_arrays(ratings), whole("neighbors", neighbors, 1), *overlaps, bool(cosine)
    )


def degree_features(ratings: SparseMatrix) -> dict[str, NDArray[np.float64]]:
    """``mud``, ``rud`` and ``qud``: the mean, the range and the lower quartile of the numbers of
    ratings that a user's items have. ``entropy``: that of the user's ratings, in bits.
    """
    return _core.degree_features(*_arrays(ratings))


def _arrays(ratings: SparseMatrix) -> tuple[Pattern, NDArray[np.float64]]:
    pattern, values = compressed("ratings", ratings)
    if pattern[2] > len(values):  # as when raw ids are the columns; unrated items change nothing
        items, indices = np.unique(pattern[1], return_inverse=True)
        pattern = pattern[0], packed(indices, np.int32), len(items)
    return pattern, packed(values, np.float64)
