"""Recommendation lists from any recommender, as a table of ``user, item, rank``."""

import os
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from llmrec.data.readers import read_columns
from llmrec.errors import DataError


def read_lists(source: object, **read: Any) -> pl.DataFrame:
    """``user``, ``item`` and ``place``, which counts from 0 for each user.

    The order comes from a ``rank`` column, lowest first; or else from ``score``, highest first.
    """
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "The table of lists"
    table = read_columns(source, ("user", "item"), ("rank", "score"), **read)
    if not {"rank", "score"} & set(table.columns):
        raise DataError(f"{name} has no rank or score column. Give it the columns user,item,rank.")
    for column in ("item", "rank") if "rank" in table.columns else ("item",):
        repeated = table.filter(~pl.struct("user", column).is_first_distinct())
        if not repeated.is_empty():
            user, value = repeated.select("user", column).row(0)
            shown = repr(value) if column == "item" else f"{value:g}"
            raise DataError(f"{name} gives user {user!r} the {column} {shown} twice. Keep one.")
    order = pl.col("rank") if "rank" in table.columns else -pl.col("score")
    return table.select("user", "item", place=order.rank("ordinal").over("user") - 1)


def positions(ids: pl.Series, known: pl.Series) -> pl.Series:
    """Each id's place among ``known``, or null."""
    return ids.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32)


def as_array(lists: pl.DataFrame, users: pl.Series, items: pl.Series, k: int) -> NDArray[np.int64]:
    """A row for each of ``users`` of positions in ``items``, with -1 for what is not there."""
    top = lists.filter(pl.col("place") < k)
    known = top.select(positions(top["user"], users), "place", positions(top["item"], items))
    rows, places, ids = (column.to_numpy() for column in known.drop_nulls())
    array = np.full((len(users), k), -1)
    array[rows, places] = ids
    return array
