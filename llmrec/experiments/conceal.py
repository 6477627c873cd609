"""Remove every trace of who was added, before a model or a defence sees the data."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from llmrec.data import Dataset
from llmrec.models.base import Indices
from llmrec.seeds import stream


class Concealed(NamedTuple):
    data: Dataset
    #: The new index of each user.
    places: Indices


def user_places(count: int, seed: int) -> Indices:
    """A random place for each user. Adding users leaves the others in the same relative order."""
    return stream(seed, "conceal").random(count).argsort().argsort()


def conceal(data: Dataset, seed: int) -> Concealed:
    """Shuffle the users, name each by their new place, and lay out all rows by user.

    Every arm is treated so, the clean one too, so a threat of no strength gives its result.
    """
    places = user_places(data.n_users, seed)
    names = pl.int_range(data.n_users, eager=True).cast(pl.String).str.zfill(len(str(data.n_users)))
    renumbered = data.events.with_columns(
        user=pl.Series(places, dtype=pl.Int32)[data.events["user"]]
    )
    events = data.with_events(renumbered).sequences
    events = events.with_columns(row=pl.int_range(pl.len(), dtype=pl.Int64))
    if "basket" in events.columns:
        first = pl.when(pl.col("basket").is_not_null()).then(pl.col("row").min().over("basket"))
        events = events.with_columns(basket=first.cast(pl.String))

    side = {}
    for name, table in data.side:
        if people := [column for column in ("user", "other") if column in table.columns]:
            renamed = pl.col(people).replace_strict(data.user_ids, names[places], default=None)
            table = table.with_columns(renamed).drop_nulls(people)
            side[name] = table.sort(people, maintain_order=True)
    hidden = replace(data.with_events(events), user_ids=names, side=replace(data.side, **side))
    return Concealed(hidden, places)
