"""The user's own feature vectors of items, such as those of their images."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from llmrec.data.dataset import Dataset
from llmrec.errors import DataError, IncompatibleError


def item_vectors(data: Dataset, source: str) -> NDArray[np.float32]:
    """A row for each item, NaN where it has none.

    ``source`` is ``columns``, for the numeric ones of the items table, or an ``.npz`` file with the
    arrays ``items`` (ids) and ``features``.
    """
    if source == "columns":
        table = data.side.items
        if table is None or not (numbers := table.select(cs.numeric())).width:
            raise IncompatibleError(
                f"{data.name} has no numeric item columns. Give them in --items."
            )
        ids, values = table["item"], numbers.cast(pl.Float32).to_numpy()
    else:
        try:
            with np.load(Path(source).expanduser()) as arrays:
                ids, values = (
                    pl.Series(arrays["items"].astype(str)),
                    arrays["features"].astype(np.float32),
                )
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise DataError(
                f"Cannot read item features from {source}: {error}. "
                "Save them with numpy.savez(FILE, items=IDS_AS_TEXT, features=ROWS)."
            ) from error
    if (
        values.ndim != 2
        or len(values) != len(ids)
        or ids.is_duplicated().any()
        or np.isinf(values).any()
    ):
        raise DataError(f"{source} must have one row of finite features for each of its items.")
    rows = data.item_ids.replace_strict(ids, np.arange(len(ids)), default=-1).to_numpy()
    if (rows < 0).all():
        raise DataError(
            f"No id in {source} is an item of {data.name}, such as {data.item_ids[0]!r}."
        )
    return np.where(rows[:, None] >= 0, values[rows], np.float32("nan"))
