"""Writing some of the user's own rows back, with every column and every cell as it was."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

import polars as pl

from llmrec.data.dataset import Dataset
from llmrec.data.readers.formats import SUFFIXES, open_table
from llmrec.data.readers.json_records import read_document
from llmrec.data.readers.names import EVENTS
from llmrec.data.readers.table import LINE, Table, cells
from llmrec.data.readers.text import COMPRESSORS, TextFile, plain_name
from llmrec.data.readers.typed import read_frame
from llmrec.data.reading import Part, Reading
from llmrec.errors import DataError, OutputError
from llmrec.output import atomic

#: Formats in which a record is a row of a table.
_TABULAR = {"csv", "json", "parquet", "arrow", "xlsx", "frame"}
_SHEET_ROWS = 1_048_575
#: Numbers that a spreadsheet shows just as they are spelt: not 007, 4.0 or a long id.
_SAFE_NUMBER = r"0|[1-9][0-9]{0,10}|-?[1-9][0-9]{0,5}(\.[0-9]{0,3}[1-9])?"


def write_rows(
    data: Dataset,
    rows: Iterable[int],
    path: str | os.PathLike[str],
    ratings: Mapping[int, float] | None = None,
) -> None:
    """Write the records whose ``row`` is among ``rows``, in their order, whole or not at all.

    The suffix sets the format. Any other suffix means delimited text with the source's separator.
    Where the source's records are not rows of a table, the events are written instead.
    ``ratings`` gives some rows another of the data's ratings, which is spelt as the source does.
    """
    path, reading = Path(path), data.reading or Reading()
    format = check_output(data, path)
    wanted = pl.Series(rows).cast(pl.Int64).unique().sort()
    formats = {part.format for part in reading.parts}
    with atomic(path) as draft, COMPRESSORS.get(path.suffix.lower(), open)(draft, "wb") as file:
        if not formats or not formats <= _TABULAR:
            events = data.to_frame()
            if ratings:
                new = data.events["row"].replace_strict(ratings, default=events["rating"])
                events = events.with_columns(rating=new)
            events = events.filter(data.events["row"].is_in(wanted.implode()))
            _write(whole_numbers(events), file, path, format, Part("", ""), named=True)
        elif formats == {"json"} and format == "json":
            _copy_json(reading, wanted, file, ratings or {})
        else:
            tables, blocks = zip(*_kept(reading, wanted), strict=True)
            frame = pl.concat((b.select(cells(b)) for b in blocks), how="diagonal_relaxed")
            frame = _rated(frame, data, wanted, ratings) if ratings else frame
            _write(frame, file, path, format, tables[0].part, named=tables[0].named)


def check_output(data: Dataset, path: Path) -> str:
    """The format that ``path`` asks for. Call it early, to refuse a path before the work."""
    if path.exists() and any(file.exists() and path.samefile(file) for file in data.files):
        raise OutputError(f"{path} is an input of this command. Choose another output.")
    format = SUFFIXES.get(Path(plain_name(path)).suffix, "csv")
    if format == "npz" or path.suffix.lower() in (".xls", ".xlsm", ".ods", ".zip"):
        raise OutputError(
            f"Cannot write {path.suffix} files. Choose .csv, .jsonl, .parquet, .arrow or .xlsx."
        )
    return format


def _kept(reading: Reading, wanted: pl.Series) -> Iterator[tuple[Table, pl.DataFrame]]:
    """Read the source again, and keep the wanted records of each block."""
    start = 0
    for part in reading.parts:
        table = _reopen(part, reading)
        for block in table.blocks:
            low, high = wanted.search_sorted(pl.Series([start, start + block.height]))
            yield table, block[wanted[low:high] - start]
            start += block.height


def _rated(
    frame: pl.DataFrame, data: Dataset, wanted: pl.Series, ratings: Mapping[int, float]
) -> pl.DataFrame:
    """Each new rating's cell is a copy of the first that holds that rating."""
    reading, firsts = (
        data.reading or Reading(),
        data.events.unique("rating", keep="first").sort("row"),
    )
    name = _rating_key(frame.columns, reading)
    spellings = pl.concat(
        (
            block.select(_rating_key(block.columns, reading))
            for _, block in _kept(reading, firsts["row"])
        ),
        how="vertical_relaxed",
    ).to_series()
    spelt = pl.Series(list(ratings.values())).replace_strict(firsts["rating"], spellings)
    places = wanted.search_sorted(pl.Series(list(ratings)))
    return frame.with_columns(frame[name].clone().scatter(places, spelt.cast(frame[name].dtype)))


def _rating_key(names: Iterable[str], reading: Reading) -> str:
    for name in names:
        if name.strip() == reading.columns["rating"].strip():
            return name
    raise OutputError(
        f"Cannot write corrected ratings: not every record has {reading.columns['rating']!r} "
        "at its top level. Save the log as one flat table first."
    )


def _reopen(part: Part, reading: Reading) -> Table:
    if reading.frame is not None:
        return read_frame(reading.frame)
    if part.path is not None and part.path.exists():
        table = open_table(part.path, EVENTS, reading.options)
        if table.part.stamp == part.stamp:
            return table
    raise DataError(f"{part.name} has changed since it was read. Run the command again.")


def _copy_json(
    reading: Reading, wanted: pl.Series, file: IO[bytes], ratings: Mapping[int, float]
) -> None:
    """Cells lose JSON's types, so the records themselves are copied, one to a line."""
    for row, text in zip(wanted, _json_records(reading, wanted), strict=True):
        if row in ratings:
            record, rating = json.loads(text), ratings[row]
            record[_rating_key(record, reading)] = int(rating) if rating % 1 == 0 else rating
            text = json.dumps(record)
        file.write(f"{text}\n".encode())


def _json_records(reading: Reading, wanted: pl.Series) -> Iterator[str]:
    places: dict[Part, list[pl.Series]] = {}
    for table, block in _kept(reading, wanted):
        places.setdefault(table.part, []).append(block[LINE])
    for part, found in places.items():
        source, lines = TextFile(Path(part.path or ""), part.encoding or ""), pl.concat(found)
        if part.unit == "record":
            records = read_document(source)
            yield from (json.dumps(records[n - 1]) for n in lines)
            continue
        for first, text in source.blocks():
            texts = text.split("\n")[:-1]
            low, high = lines.search_sorted(pl.Series([first, first + len(texts)]))
            yield from (texts[n - first] for n in lines[low:high])


def whole_numbers(events: pl.DataFrame) -> pl.DataFrame:
    """So that a rating of 4 is not written 4.0."""
    whole = [c.name for c in events if c.dtype.is_float() and (c == c.round()).all()]
    return events.with_columns(pl.col(whole).cast(pl.Int64))


def _write(
    frame: pl.DataFrame, file: IO[bytes], path: Path, format: str, source: Part, *, named: bool
) -> None:
    if not named and format != "csv":
        frame = frame.rename(lambda name: f"column_{name}")
    try:
        if format == "parquet":
            frame.write_parquet(file)
        elif format == "arrow":
            frame.write_ipc(file)
        elif format == "json":
            frame.write_ndjson(file)
        elif format == "xlsx":
            _write_sheet(frame, file, path)
        else:
            tabs = plain_name(path).endswith(".tsv")
            _write_text(frame, file, "\t" if tabs else source.separator or ",", source, named=named)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise OutputError(f"Cannot write {path}: {reason}. Choose .parquet instead.") from error


def _write_text(
    frame: pl.DataFrame, file: IO[bytes], separator: str, source: Part, *, named: bool
) -> None:
    if source.encoding not in (None, "utf_8"):
        file.write("\ufeff".encode())  # without it, a spreadsheet would misread the accents
    header = pl.DataFrame({name: [name.strip() or None] for name in frame.columns})
    for rows in (header, frame) if named else (frame,):
        if len(separator.encode()) == 1 and (source.quoted or separator != source.separator):
            rows.write_csv(file, separator=separator, include_header=False)
        else:
            joined = pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator=separator)
            rows.select(joined).write_csv(file, include_header=False, quote_style="never")


def _write_sheet(frame: pl.DataFrame, file: IO[bytes], path: Path) -> None:
    from xlsxwriter import Workbook  # type: ignore[import-untyped]

    if frame.height > _SHEET_ROWS:
        raise OutputError(f"{path}: a sheet holds {_SHEET_ROWS:,} rows. Choose .csv or .parquet.")
    with Workbook(file, {"constant_memory": True}) as book:
        sheet, text = book.add_worksheet(), frame.cast(pl.String)
        for row, values in enumerate([[name.strip() for name in text.columns], *text.iter_rows()]):
            for column, value in enumerate(values):
                if value and re.fullmatch(_SAFE_NUMBER, value):
                    sheet.write_number(row, column, float(value))
                elif value:
                    sheet.write_string(row, column, value)
