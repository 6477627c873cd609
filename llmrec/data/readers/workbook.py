"""Spreadsheets."""

import zipfile
from pathlib import Path

import fastexcel
import polars as pl

from llmrec.data.options import ReadOptions
from llmrec.data.readers import limits
from llmrec.data.readers.header import find_start
from llmrec.data.readers.names import Schema
from llmrec.data.readers.table import Table, listed, numbered, without_empty_rows
from llmrec.data.readers.text import damaged
from llmrec.data.reading import Part
from llmrec.errors import DataError, suggest


def read_workbook(path: Path, schema: Schema, options: ReadOptions) -> Table:
    """The sheet that was named, or else the one that has the table."""
    sheets = _sheets(path, options.sheet)
    if not sheets:
        raise DataError(f"{path} is empty. Export it again.")
    heads = {name: sheet.head(300).fill_null("").rows() for name, sheet in sheets.items()}
    starts = {name: find_start(rows, schema, options) for name, rows in heads.items()}
    fitting = [
        name
        for name, start in starts.items()
        if all(schema.candidates(role, start.columns) for role in schema.required)
    ]
    name, *others = fitting or [name for name in starts if starts[name].known] or sheets
    if others:
        raise DataError(
            f"{path} has tables on the sheets {listed([name, *others])}. Choose one with --sheet."
        )
    start, block = starts[name], sheets[name]
    block.columns = start.columns
    block = _mark_rounded(block[start.first_record :], path, name, start.first_record)
    block = without_empty_rows(numbered(block, start.first_record + 1))
    notes = start.notes(str(path), heads[name])
    notes += [f"{path}: read the sheet {name}."] if len(sheets) > 1 else []
    return Table(Part(str(path), "xlsx", "row"), iter([block]), start.named, notes=notes)


def _mark_rounded(block: pl.DataFrame, path: Path, sheet: str, first: int) -> pl.DataFrame:
    """A sheet keeps 15 digits of a number. Spelt with an exponent, a longer one is no valid id."""
    long = {n: cells.str.contains(r"^[0-9]{16,}$") for n, cells in enumerate(block)}
    if not any(found.any() for found in long.values()):
        return block
    typed = fastexcel.read_excel(path).load_sheet(sheet, header_row=None, skip_rows=first)
    for column in typed.available_columns():
        if column.dtype == "float" and long[column.index].any():
            cells = block.to_series(column.index)
            spelt = {cell: f"{float(cell):.15E}" for cell in cells.filter(long[column.index])}
            block = block.with_columns(cells.replace(spelt))
    return block


def _sheets(path: Path, wanted: str | None) -> dict[str, pl.DataFrame]:
    """The cells, as text, of each sheet that has any."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            limits.check(path, size, limits.DOCUMENT_BYTES, "bytes unpacked", "Save it as CSV.")
        book = fastexcel.read_excel(path)
        if wanted is not None and wanted not in book.sheet_names:
            raise DataError(f"{path} has no sheet {wanted}. {suggest(wanted, book.sheet_names)}")
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in ([wanted] if wanted else book.sheet_names)
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise damaged(path, error) from error
    return {name: sheet for name, sheet in sheets.items() if not sheet.is_empty()}
