"""The item text that a data set has, and each user's history in it."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from llmrec.data import Dataset
from llmrec.errors import IncompatibleError
from llmrec.seeds import stream


def item_titles(data: Dataset) -> pl.Series:
    """A title for each item, or null."""
    titles = data.item_column("title").cast(pl.String).str.strip_chars().replace("", None)
    if titles.null_count() == len(titles):
        raise IncompatibleError(
            f"No item of {data.name} has a title. Its items have ids such as {data.item_ids[0]!r}: "
            "give --items FILE, with the columns item,title and those ids."
        )
    return titles


def titled_histories(data: Dataset, titled: NDArray[np.bool_], most: int) -> pl.DataFrame:
    """For each user with a titled item: ``user``, their last ``items``, and a count ``omitted``.

    An item is listed once. Without an order, one fixed shuffle of the catalogue stands for it, so
    that the order of the file's rows tells nothing.
    """
    if "order" in data.offers:
        events = data.sequences.select("user", "item")
        events = events.filter(pl.struct("user", "item").is_last_distinct())
    else:
        places = stream(0, "order").permutation(data.n_items)[data.pairs["item"].to_numpy()]
        events = data.pairs.select("user", "item", place=places).sort("user", "place")
    events = events.filter(titled[events["item"].to_numpy()])
    return events.group_by("user", maintain_order=True).agg(
        items=pl.col("item").tail(most), omitted=(pl.len().cast(pl.Int64) - most).clip(0)
    )
