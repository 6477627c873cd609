"""The user's data as ``fit`` and ``clean`` see it: all of it, what is used, and a holdout."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.data.load import Source, load
from llmrec.data.split import SplitKind, split, split_for, untagged
from llmrec.models.base import Context, Ranker
from llmrec.registry.choice import Choice
from llmrec.seeds import check_seed, derive, stream
from llmrec.training.trainer import VALIDATION_USERS
from llmrec.training.validation import validator

T = TypeVar("T")

#: The reading options that leave readable rows out.
FILTERS = ("repeats", "min_rating", "sample_users", "sample_seed", "k_core")
#: The share of pairs that is held out, unless that is more than validation would look at.
HOLDOUT = 0.05


class Read(NamedTuple):
    #: Every row that could be read.
    whole: Dataset
    #: The rows that the filters kept, without labels.
    used: Dataset


class Holdout(NamedTuple):
    train: Dataset
    held: Dataset
    context: Context


def read_both(source: Source, options: Mapping[str, Any]) -> Read:
    whole = load(source, **{key: value for key, value in options.items() if key not in FILTERS})
    used = load(whole, **{key: value for key, value in options.items() if key in FILTERS})
    return Read(whole, used.with_events(used.events))


def training_seed(seed: int) -> int:
    check_seed(seed)
    return derive(seed, "training")


def natural_split(model: Choice) -> SplitKind:
    return split_for(model.parts[0].method.about.needs)


def hold_out(data: Dataset, seed: int, kind: SplitKind = "random", device: str = "cpu") -> Holdout:
    """Set a few pairs aside for validation. There is no test fold: all else is for training."""
    own_seed, parts = training_seed(seed), split(data, kind, seed)
    pairs = (parts.validation if kind == "random" else parts.test).pairs
    count = min(max(1, round(HOLDOUT * data.matrix.nnz)), VALIDATION_USERS)
    held = data.with_events(pairs[np.sort(stream(seed, "holdout").permutation(len(pairs))[:count])])
    train = untagged(data.with_events(without(data.events, held.events, "user", "item")), held)
    validate = validator(np.arange(data.n_users), train.seen, held.seen, seed)
    return Holdout(train, held, Context(own_seed, validate, device))


def validating_if_asked(
    work: Callable[[Dataset, Context], T], data: Dataset, seed: int
) -> tuple[Dataset, T]:
    """The data that ``work`` was given, and its result.

    Most defences never validate, and are shown every row. One that does starts again on a holdout.
    """

    def refuse(model: Ranker) -> float:
        raise _ValidationWanted

    try:
        return data, work(data, Context(training_seed(seed), refuse))
    except _ValidationWanted:
        train, _, context = hold_out(data, seed)
        return train, work(train, context)


class _ValidationWanted(Exception):
    pass


def without(events: pl.DataFrame, others: pl.DataFrame, *on: str) -> pl.DataFrame:
    return events.join(others, on=on, how="anti", nulls_equal=True, maintain_order="left")
