"""Correcting ratings before training, from the ratings of other users."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from llmrec.data import Dataset
from llmrec.defenses.base import Defense
from llmrec.defenses.judges import report
from llmrec.errors import IncompatibleError
from llmrec.models.base import Context, Floats, Indices

#: Suspect ratings times users: so many are held at a time, and more than the most are refused.
BLOCK, MOST = 2_000_000, 5_000_000_000


class Correction(Defense, ABC):
    """Everything is computed from the original ratings. Only a model that reads ratings gains."""

    @abstractmethod
    def revise(self, data: Dataset) -> Floats:
        """A rating for each of ``data.pairs``."""

    def edit_data(self, data: Dataset, context: Context) -> Dataset:
        ratings = self.revise(data).clip(data.matrix.data.min(), data.matrix.data.max())
        change = abs(ratings - data.matrix.data)
        report(context, data, (change, change > 0))
        revised = pl.col("row").replace_strict(data.pairs["row"], ratings, default=pl.col("rating"))
        return data.with_events(data.events.with_columns(rating=revised))


def in_blocks(data: Dataset, suspects: Indices) -> Iterator[tuple[Indices, Floats]]:
    """Some of these pairs, and for each a row of all other users' ratings of its item, or NaN."""
    if len(suspects) * data.n_users > MOST:
        raise IncompatibleError(
            f"{data.name} has {len(suspects):,} suspect ratings among {data.n_users:,} users, and "
            f"their product may be at most {MOST:,}. Take a sample with --sample-users."
        )
    matrix, users, step = data.matrix, data.owners, max(1, BLOCK // data.n_users)
    places = csr_array((np.arange(matrix.nnz) + 1, matrix.indices, matrix.indptr), matrix.shape)
    by_item, ratings = places.T.tocsr(), np.append(np.nan, matrix.data)
    for start in range(0, len(suspects), step):
        pairs = suspects[start : start + step]
        others = ratings[by_item[matrix.indices[pairs]].toarray()]
        others[np.arange(len(pairs)), users[pairs]] = np.nan
        yield pairs, others


def strongest(weights: Floats, count: int) -> Floats:
    """In each row, only the ``count`` highest weights that are above 0."""
    weights, dropped = np.fmax(weights, 0), max(0, weights.shape[1] - count)
    np.put_along_axis(weights, weights.argpartition(dropped)[:, :dropped], 0, axis=1)
    return weights


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """Of each row; NaN where it has no weight."""
    totals = weights.sum(axis=1)
    return np.asarray(np.nansum(values * weights, axis=1) / np.where(totals > 0, totals, np.nan))


def predict(data: Dataset, suspects: Indices, neighbors: int) -> Floats:
    """Each suspect as Pearson neighbours rate it while it is hidden; with none, as it is."""
    users, matrix, found = data.owners, data.matrix, data.matrix.data.copy()
    means = matrix.sum(axis=1) / np.maximum(data.lengths, 1)
    centred, seen = matrix.copy(), data.seen.astype(np.float64)
    centred.data = matrix.data - means[users]
    squares = csr_array(centred.power(2))
    products: list[tuple[Any, Any]] = [(centred, centred), (squares, seen), (seen, squares)]
    for pairs, others in in_blocks(data, suspects):
        own, (distinct, copies) = (
            centred.data[pairs, None],
            np.unique(users[pairs], return_inverse=True),
        )
        theirs = others - means
        shared, mine, yours = (
            (second @ first[distinct].toarray().T).T[copies] for first, second in products
        )
        norms = np.sqrt(np.fmax((mine - own**2) * (yours - theirs**2), 1e-9))
        weights = strongest(((shared - own * theirs) / norms).round(4), neighbors)
        usual = means[users[pairs]] - own[:, 0] / np.maximum(data.lengths[users[pairs]] - 1, 1)
        guesses = usual + weighted_mean(theirs, weights)
        found[pairs] = np.where(np.isnan(guesses), found[pairs], guesses)
    return np.asarray(found[suspects].clip(matrix.data.min(), matrix.data.max()))
