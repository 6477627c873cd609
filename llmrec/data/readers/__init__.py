"""Reading tables of any format.

A format turns its source into a ``Table``: blocks of cells that know their lines. The common
reader, ``read_records``, gives the columns their roles, checks each cell and accounts for each row.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from llmrec.data.options import ReadOptions
from llmrec.data.readers.folders import find_files
from llmrec.data.readers.formats import open_table
from llmrec.data.readers.names import IDS, Schema
from llmrec.data.readers.records import read_records
from llmrec.data.readers.typed import as_polars, read_frame
from llmrec.errors import DataError

__all__ = ["read_columns"]


def read_columns(
    source: object, required: Sequence[str], optional: Sequence[str] = (), **options: object
) -> pl.DataFrame:
    """The named roles of a table file, a folder or pattern of parts, or a frame.

    ``user`` and ``item`` come back as text; ``rank``, ``score``, ``rating``, ``count`` and ``time``
    as finite floats. Any other role is the text of the column of that name. Without a header, the
    columns are the roles in the order given. ``options`` are those of ``ReadOptions``.
    """
    schema, settings = Schema(tuple(required), tuple(optional)), ReadOptions.checked(options)
    if (frame := as_polars(source)) is not None:
        tables = [read_frame(frame)]
    elif not isinstance(source, str | os.PathLike):
        raise DataError(f"A {type(source).__name__} is not a table. Give a path or a data frame.")
    elif files := find_files(Path(source).expanduser()):
        tables = [open_table(path, schema, settings) for path in files.events]
    else:
        raise DataError(f"There is no file {source}. Check the path.")
    frame = read_records(tables, schema, settings).frame
    roles = [role for role in schema.roles if role in frame]
    return frame.select(roles).cast({role: pl.String for role in roles if role in IDS})
