"""Training, validation and test data.

What is held out is a user's pair with an item, repeats and all, so none of it stays in training.
"""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from llmrec.data.dataset import Dataset
from llmrec.errors import DataError, IncompatibleError
from llmrec.seeds import stream

SplitKind: TypeAlias = Literal["random", "last", "basket", "time"]

PROTOCOLS: dict[SplitKind, str] = {
    "random": "each user's items split 80/10/10 at random",
    "last": "each user's last item for test and the one before for validation",
    "basket": "what is new in each user's last basket for test and the one before for validation",
    "time": "all events split 80/10/10 by time",
}
#: A user with fewer items is only trained on.
FEWEST = 3
#: Over ``Dataset.sequences``: whether an event is the first of its basket.
OPENS_BASKET = pl.any_horizontal(
    pl.col("user", "basket") != pl.col("user", "basket").shift()
).fill_null(True)


@dataclass(frozen=True, eq=False)
class Split:
    """Three sets of events over the same users and items."""

    train: Dataset
    validation: Dataset
    test: Dataset


def split_for(needs: frozenset[str]) -> SplitKind:
    """The split that suits a model with these needs."""
    return "basket" if {"baskets", "order"} <= needs else "last" if "order" in needs else "random"


def check_split(data: Dataset, kind: SplitKind) -> None:
    if kind == "basket" and "baskets" not in data.offers:
        raise IncompatibleError(
            f"A split by basket needs a basket column, and {data.name} has none."
        )
    if kind == "time" and "times" not in data.offers:
        raise IncompatibleError(f"A split by time needs a time column, and {data.name} has none.")
    if kind in ("last", "basket") and "order" not in data.offers:
        raise IncompatibleError(
            f"Holding out the last items needs times or sequences, and {data.name} has neither."
        )
    if kind != "time" and data.lengths.max(initial=0) < FEWEST:
        raise DataError(
            f"No user of {data.name} has {FEWEST} different items, so nothing can be held out. "
            "Check with `llmrec inspect` that the right columns were read."
        )


def split(data: Dataset, kind: SplitKind = "random", seed: int = 0) -> Split:
    check_split(data, kind)
    if kind == "random":
        seen = data.matrix
        users, items = (data.events[name].to_numpy().copy() for name in ("user", "item"))
        by_pair = csr_array((_random_folds(data, seed), seen.indices, seen.indptr), seen.shape)
        folds = by_pair[users, items]
        parts = [data.events.filter(folds == n) for n in range(3)]
    else:
        parts = _by_order(data, kind)
    if any(part.is_empty() for part in parts):
        raise DataError(
            f"{data.name} has too few distinct {kind}s to split by them. Split at random."
        )
    train, *held = map(data.with_events, parts)
    return Split(untagged(train, *held), *held)


def untagged(train: Dataset, *held: Dataset) -> Dataset:
    """Without the tags on held-out pairs, which would give those pairs away."""
    if (tags := train.side.tags) is None:
        return train
    pairs = pl.concat(each.to_frame().select("user", "item") for each in held)
    kept = tags.join(pairs, on=["user", "item"], how="anti", maintain_order="left")
    return replace(train, side=replace(train.side, tags=kept))


def _random_folds(data: Dataset, seed: int) -> NDArray[np.int8]:
    """For each of ``data.pairs``: 0 for training, 1 for validation, 2 for test."""
    lengths = data.lengths
    keys = stream(seed, "split").random(data.matrix.nnz) / 2
    keys += np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    held = np.where(lengths < FEWEST, 0, np.maximum(1, (lengths + 5) // 10))
    counts = np.column_stack([held, held, lengths - 2 * held]).ravel()
    folds = np.empty(len(keys), np.int8)
    folds[np.argsort(keys)] = np.tile(np.array([2, 1, 0], np.int8), len(lengths)).repeat(counts)
    return folds


def _by_order(data: Dataset, kind: SplitKind) -> list[pl.DataFrame]:
    """Training ends at the cut, even for repeats; the periods after it keep their new pairs."""
    events = data.sequences.with_columns(_new=pl.struct("user", "item").is_first_distinct())
    new = pl.col("_new")
    if kind != "time":
        counts = new
        if kind == "basket":
            events = events.with_columns(_opens=OPENS_BASKET, _basket=OPENS_BASKET.cum_sum())
            events = events.with_columns(_counts=pl.col("_opens") & new.any().over("_basket"))
            counts = pl.col("_counts")
        still_to_come = (counts.sum() - counts.cum_sum()).over("user")
        period = (2 - still_to_come.clip(0, 2)) * (counts.sum().over("user") >= FEWEST)
    else:
        time = pl.col("time")
        period = (time > time.quantile(0.8)).cast(pl.Int8) + (time > time.quantile(0.9))
    fold = pl.col("_fold")
    events = events.with_columns(_fold=period)
    trained_on = fold.min().over("user") == 0  # a newcomer after the cut cannot be scored
    events = events.filter(trained_on & (new | (fold == 0))).sort("row")
    return [events.filter(pl.col("_fold") == n).select(data.events.columns) for n in range(3)]
