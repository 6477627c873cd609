"""The allow list: accounts that the user vouches for."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import polars as pl

from llmrec.data.dataset import Dataset
from llmrec.data.readers import read_columns
from llmrec.data.readers.table import quote
from llmrec.data.readers.typed import as_polars
from llmrec.data.spreadsheets import from_spreadsheets
from llmrec.errors import DataError

Allow: TypeAlias = str | os.PathLike[str] | Iterable[str | int] | None


def read_allowed(source: Allow, data: Dataset) -> frozenset[str]:
    """The ids, of a table or as given, that are in the data."""
    if source is None:
        return frozenset()
    if isinstance(source, str | os.PathLike) or as_polars(source) is not None:
        source = read_columns(source, ["user"])["user"]
    ids = from_spreadsheets(pl.Series(list(map(str, source)), dtype=pl.String), data.user_ids)
    known = frozenset(ids).intersection(data.user_ids)
    if len(ids) and not known:
        raise DataError(
            f"No id of the allow list is in {data.name}: it has {quote(ids[0])}, and the data has "
            f"{quote(data.user_ids[0])}. Check that the two spell their ids alike."
        )
    return known


def allow_files(source: Allow) -> list[Path]:
    return [Path(source).expanduser()] if isinstance(source, str | os.PathLike) else []
