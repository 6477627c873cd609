"""Preparation, in a fixed order: repeats, the rating threshold, the user sample, the k-core."""

from dataclasses import replace

import numpy as np
import polars as pl

from llmrec.data.dataset import Dataset
from llmrec.data.options import ReadOptions
from llmrec.data.reading import Reading
from llmrec.errors import DataError


def prepare(data: Dataset, options: ReadOptions) -> Dataset:
    """The events that the options keep, with their ``row`` ids. Idle users and items go too."""
    reading = data.reading or Reading()
    events, removed = data.events, dict(reading.removed)

    def keep(step: str, kept: pl.DataFrame) -> pl.DataFrame:
        if kept.is_empty():
            raise DataError(f"No event of {data.name} is left after {step}. Choose a lower value.")
        removed[step] = removed.get(step, 0) + events.height - kept.height
        return kept

    if options.repeats != "keep" and reading.merged is None:
        merged = repeated_rows(events, options.repeats)
        reading = replace(reading, repeats=options.repeats, merged=merged)
        single = events.filter(~pl.col("row").is_in(merged.implode()))
        events = keep(f"--repeats {options.repeats}", single)
    if options.min_rating is not None:
        if "rating" not in events:
            raise DataError(
                f"{data.name} has no ratings for --min-rating. Name them with --rating-column."
            )
        liked = events.filter(pl.col("rating") >= options.min_rating)
        events = keep(f"--min-rating {options.min_rating:g}", liked)
    if options.sample_users:
        users = events["user"].unique().sort().to_numpy()
        chosen = np.random.default_rng(options.sample_seed).permutation(users)
        sampled = pl.col("user").is_in(pl.Series(chosen[: options.sample_users]).implode())
        events = keep(f"--sample-users {options.sample_users}", events.filter(sampled))
    if options.k_core:
        events = keep(f"--k-core {options.k_core}", _k_core(events, options.k_core))
    if events is data.events:
        return data

    ids = {}
    for side, known in (("user", data.user_ids), ("item", data.item_ids)):
        active, indices = np.bincount(events[side], minlength=len(known)) > 0, events[side]
        ids[side] = known.filter(active)
        events = events.with_columns(pl.Series(side, active.cumsum() - 1, pl.Int32).gather(indices))
    reading = replace(reading, removed=removed)
    return replace(data, events=events, user_ids=ids["user"], item_ids=ids["item"], reading=reading)


def repeated_rows(events: pl.DataFrame, keep: str) -> pl.Series:
    """The ``row`` of every event but the "first" or the "last" of its pair, by time, then row."""
    order = [column for column in ("time", "row") if column in events]
    pairs = events.select(*order, pair=pl.col("user").cast(pl.Int64) * 2**31 + pl.col("item"))
    pair = pl.col("pair")
    pairs = pairs.filter(pair.is_duplicated()).sort("pair", *order)
    return pairs.filter(pair == pair.shift(1 if keep == "first" else -1))["row"].sort()


def _k_core(events: pl.DataFrame, k: int) -> pl.DataFrame:
    """The largest part in which each user has ``k`` distinct items, and each item ``k`` users."""
    pairs = events.select("user", "item").unique()
    users, items = pairs["user"].to_numpy(), pairs["item"].to_numpy()
    while not (dense := (np.bincount(users)[users] >= k) & (np.bincount(items)[items] >= k)).all():
        users, items = users[dense], items[dense]
    return events.filter(np.isin(events["user"], users) & np.isin(events["item"], items))
