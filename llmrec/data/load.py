"""From whatever the user has to a ``Dataset``."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl
from scipy import sparse

from llmrec.data.dataset import Dataset, SideData
from llmrec.data.named import NAMED, fetch
from llmrec.data.options import ReadOptions
from llmrec.data.prepare import prepare
from llmrec.data.readers.folders import Files, find_files
from llmrec.data.readers.formats import open_table
from llmrec.data.readers.labels import take_labels
from llmrec.data.readers.names import EVENTS
from llmrec.data.readers.records import read_records
from llmrec.data.readers.side import read_side
from llmrec.data.readers.table import Table, cells, listed, quote
from llmrec.data.readers.typed import as_polars, read_frame, read_matrix
from llmrec.data.reading import Reading
from llmrec.data.spreadsheets import from_spreadsheets
from llmrec.data.synthetic import synthetic
from llmrec.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = (
    "str | os.PathLike[str] | Dataset | pl.DataFrame | pl.LazyFrame | pd.DataFrame"
    " | sparse.sparray[Any, Any] | sparse.spmatrix[Any]"
)

#: The options that still apply once the events have been read.
_AFTER_READING = {"items", "labels", "fake_label", "encoding", "decimal", "bad_rows", "repeats"}
_AFTER_READING |= {"min_rating", "sample_users", "sample_seed", "k_core"}


def load(source: Source, **options: Any) -> Dataset:
    """Read and prepare a file, a folder, a pattern of parts, a named set, a frame or a matrix.

    ``options`` are the fields of ``ReadOptions``. An existing path wins over a name.

    Raises:
        DataError: the options are wrong, a row cannot be read, or the source is ambiguous.
    """
    settings = ReadOptions.checked(options)
    side: dict[str, list[Path]] = {}
    if isinstance(source, str) and source == "synthetic" and not Path(source).exists():
        source = synthetic()
    if isinstance(source, Dataset):
        if late := sorted(settings.model_dump(exclude_defaults=True).keys() - _AFTER_READING):
            raise DataError(
                f"{source.name} is already read, so {late[0]} has no use. Leave it out."
            )
        data = source
    elif isinstance(source, str | os.PathLike):
        files = _files(source)
        data, side = _read_files(files, settings), files.side
    elif sparse.issparse(source):
        data = _read("matrix", [read_matrix(source)], settings)
    elif (frame := as_polars(source)) is not None:
        data = _read("frame", [read_frame(frame)], settings, frame)
    else:
        raise DataError(
            f"Cannot read a {type(source).__name__}. Give a path, a data set's name, "
            "a Polars or pandas frame, or a SciPy sparse matrix."
        )
    for kind, path in (("items", settings.items), ("labels", settings.labels)):
        if path is not None:
            if not path.expanduser().is_file():
                raise DataError(f"There is no file {path}. Check the path given as --{kind}.")
            side = side | {kind: [path.expanduser()]}
    return prepare(_with_side(data, side, settings) if side else data, settings)


def first_rows(source: str, count: int, **options: Any) -> pl.DataFrame:
    """Some records as they stand in the source, even if its columns' roles are unclear."""
    if source == "synthetic" and not Path(source).exists():
        return synthetic().to_frame().head(count)
    table = open_table(_files(source).events[0], EVENTS, ReadOptions.checked(options))
    block = next(table.blocks, pl.DataFrame())
    return block.head(count).select(cells(block))


def _files(source: str | os.PathLike[str]) -> Files:
    name = os.fspath(source)
    if "://" in name:
        raise DataError(f"{name} is an address. Download the file and give its path.")
    try:
        path = Path(name).expanduser()
        files = find_files(path) if name else None
    except (OSError, RuntimeError) as error:
        raise DataError(f"Cannot open {quote(name)}. Check the path.") from error
    if files is None and name.lower() in NAMED:
        files = find_files(fetch(name.lower()))
    if files is None:
        beside = [str(each) for each in path.parent.glob("*")]
        near = get_close_matches(name, ["synthetic", *NAMED, *beside], n=1)
        hint = f"Did you mean {near[0]}?" if near else f"The names are {', '.join(NAMED)}."
        raise DataError(f"There is no file, folder or data set {name}. {hint}")
    return files


def _read_files(files: Files, options: ReadOptions) -> Dataset:
    data = _read(files.name, (open_table(path, EVENTS, options) for path in files.events), options)
    if data.reading and files.unread:
        note = f"Not read: {listed(path.name for path in files.unread)}."
        return replace(data, reading=replace(data.reading, notes=(*data.reading.notes, note)))
    return data


def _read(
    name: str, tables: Iterable[Table], options: ReadOptions, frame: pl.DataFrame | None = None
) -> Dataset:
    records = read_records(tables, EVENTS, options)
    labels = take_labels(records, alone=False)
    reading = Reading(
        files=tuple(part.path for part in records.parts if part.path),
        options=options,
        parts=records.parts,
        frame=frame,
        columns=records.columns,
        ignored=records.ignored,
        places=records.places,
        rejected=records.rejected,
        notes=tuple(records.notes),
    )
    ordered = all(table.ordered for table in records.tables)
    data = Dataset.from_ids(name, records.frame)
    return replace(data, ordered=ordered, labels=labels, reading=reading)


def _with_side(data: Dataset, files: dict[str, list[Path]], options: ReadOptions) -> Dataset:
    reading = data.reading or Reading()
    side = read_side(files, options, reading.columns)
    labels = side.labels
    if labels is not None:
        labels = labels.with_columns(from_spreadsheets(labels["user"], data.user_ids))
    for given, table, ids in (
        (options.items, side.tables.get("items"), data.item_ids),
        (options.labels, labels, data.user_ids),
    ):
        if given and table is not None and not ids.is_in(table.to_series().implode()).any():
            raise DataError(
                f"No id in {given} is in the events: it has {quote(table[0, 0])}, and they have "
                f"{quote(ids[0])}. Check that the two files spell their ids alike."
            )
    skipped = [reading.rejected, *(each.rejected for each in side.accounts)]
    rejected = [rows for rows in skipped if rows is not None]
    reading = replace(
        reading,
        files=(*reading.files, *(path for paths in files.values() for path in paths)),
        rejected=pl.concat(rejected) if rejected else None,
        notes=(*reading.notes, *(note for each in side.accounts for note in each.notes)),
    )
    labels = data.labels if labels is None else labels
    return replace(
        data, side=SideData(**dict(data.side) | side.tables), labels=labels, reading=reading
    )
