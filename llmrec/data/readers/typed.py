"""Sources whose cells have types: Parquet, Arrow, data frames and sparse matrices."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from llmrec.core._arrays import check_sparse
from llmrec.data.readers import limits
from llmrec.data.readers.table import Table, column_names, numbered, positions, without_empty_rows
from llmrec.data.readers.text import DAMAGE, damaged, open_bytes
from llmrec.data.reading import Part
from llmrec.errors import DataError

_BATCH = 2**20


def read_columnar(path: Path, format: str) -> Table:
    def blocks() -> Iterator[pl.DataFrame]:
        scan = pl.scan_parquet if format == "parquet" else pl.scan_ipc
        with open_bytes(path) as file:
            try:
                frame = scan(file if path.suffix.lower() == f".{format}" else file.read())
                height = frame.select(pl.len()).collect().item()
                limits.check_shape(path, height, len(frame.collect_schema()))
                for start in range(0, height, _BATCH):
                    block = frame.slice(start, _BATCH).collect()
                    yield without_empty_rows(numbered(block, start + 1))
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
                raise damaged(path, error) from error

    return Table(Part(str(path), format, "row"), blocks())


def read_frame(frame: pl.DataFrame) -> Table:
    limits.check_shape("The frame", *frame.shape)
    named = not all(name.removeprefix("column_").isdigit() for name in frame.columns)
    if not named:
        frame = frame.rename(dict(zip(frame.columns, positions(frame.width), strict=True)))
    blocks = [without_empty_rows(numbered(frame))] if frame.height else []
    return Table(Part("the frame", "frame", "row"), iter(blocks), named)


def as_polars(source: object) -> pl.DataFrame | None:
    """A Polars or pandas frame as a Polars frame; None for anything else."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if any(kind.__module__.startswith("pandas") for kind in type(source).__mro__):
        return _from_pandas(source) if hasattr(source, "columns") else None
    return None


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, because Polars' own conversion needs PyArrow."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    columns = []
    for name, (_, column) in zip(column_names(frame.columns), frame.items(), strict=True):
        if getattr(column.dtype, "tz", None):
            column = column.dt.tz_convert(None)
        if column.dtype.kind == "M":
            columns.append(pl.Series(name, column.to_numpy("datetime64[us]")))
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            columns.append(pl.Series(name, column.to_numpy(), nan_to_null=True))
        else:
            text = column.astype("string").to_numpy(object, na_value=None).tolist()
            columns.append(pl.Series(name, text, pl.String))
    return pl.DataFrame(columns)


def read_matrix(matrix: Any, name: str = "the matrix") -> Table:
    """Rows are users and columns are items; their numbers, from 0, are the ids."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise DataError(f"{name} must be users by items, with real numbers as its entries.")
    limits.check_shape(name, matrix.nnz, 0)
    try:
        check_sparse(name, matrix)
    except ValueError as error:
        raise DataError(f"{error}. Build it again.") from error
    entries = sparse.coo_array(matrix)
    frame = pl.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})
    frame = frame.filter(entries.data != 0)
    zeros = entries.nnz - frame.height
    notes = [f"{name}: {zeros:,} stored zeros are not events."] if zeros else []
    if np.isin(entries.data, (0, 1)).all():
        frame = frame.drop("rating")
    return Table(Part(name, "npz", "entry"), iter([numbered(frame)]), notes=notes)


def read_npz(path: Path) -> Table:
    try:
        matrix = sparse.load_npz(path)
    except (ValueError, KeyError, TypeError, OSError, RuntimeError, *DAMAGE) as error:
        raise DataError(
            f"{path} is not a sparse matrix. Save it with scipy.sparse.save_npz."
        ) from error
    return read_matrix(matrix, str(path))
