"""Telling a file's format, and opening it as a table."""

import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from llmrec.data.options import ReadOptions
from llmrec.data.readers import limits, lines
from llmrec.data.readers.delimited import read_delimited, sniff
from llmrec.data.readers.json_records import read_json
from llmrec.data.readers.names import EVENTS, Schema
from llmrec.data.readers.published import Known, constants, declaration
from llmrec.data.readers.table import Table
from llmrec.data.readers.text import TextFile, open_bytes, plain_name
from llmrec.data.readers.typed import read_columnar, read_npz
from llmrec.data.readers.workbook import read_workbook
from llmrec.errors import DataError

SUFFIXES = {
    ".parquet": "parquet", ".pq": "parquet", ".arrow": "arrow", ".feather": "arrow",
    ".ipc": "arrow", ".xlsx": "xlsx", ".xlsm": "xlsx", ".xls": "xlsx", ".ods": "xlsx",
    ".npz": "npz", ".json": "json", ".jsonl": "json", ".ndjson": "json",
}  # fmt: skip
_SIGNATURES = {b"PAR1": "parquet", b"ARROW1": "arrow", b"PK\3\4": "xlsx"}
_TEXT_READERS = {
    "json": read_json,
    "sequences": lines.read_sequences,
    "adjacency": lines.read_adjacency,
    "netflix": lines.read_netflix,
    "mind": lines.read_mind,
    "libfm": lines.read_libfm,
}
#: How the first line of a format reads.
_OPENINGS = {
    "netflix": r"\d+:",
    "libfm": r"[-+]?[\d.]+(\s+\d+:[-\d.e]+){2,}",
    "mind": r"\d+\tU\d+\t[^\t]+\t[^\t]*\t\S+-[01]( .*)?",
}


def open_table(path: Path, schema: Schema, options: ReadOptions) -> Table:
    with open_bytes(path) as file:
        status = path.stat()
        limits.check(path, status.st_size, limits.FILE_BYTES, "bytes", "Export a shorter period.")
        signature = file.read(8)
    known = declaration(path)
    signed = (format for start, format in _SIGNATURES.items() if signature.startswith(start))
    format = options.format or SUFFIXES.get(Path(plain_name(path)).suffix) or next(signed, None)
    if not signature:
        raise DataError(f"{path} is empty. Export it again.")
    if format in ("parquet", "arrow"):
        table = read_columnar(path, format)
    elif format == "xlsx":
        table = read_workbook(path, schema, options)
    elif format == "npz":
        table = read_npz(path)
    else:
        table = _open_text(TextFile.open(path, options.encoding), format, known, schema, options)
    if spelt := constants(path):
        table.blocks = (
            block.with_columns(pl.lit(v).alias(k) for k, v in spelt.items() if k not in block)
            for block in table.blocks
        )
    table.roles = {**known.roles, **{role: role for role in spelt if role == "behavior"}}
    table.part = replace(table.part, path=path, stamp=(status.st_size, status.st_mtime_ns))
    return table


def _open_text(
    file: TextFile, format: str | None, known: Known, schema: Schema, options: ReadOptions
) -> Table:
    if format in _TEXT_READERS:
        return _TEXT_READERS[format](file)
    head = file.head()
    first = next(line.strip() for line in head if line.strip())
    if format is None:
        if re.match(r"""\{\s*["']|\[\s*\{|[{\[]$""", first):
            return read_json(file)
        for opening, pattern in _OPENINGS.items():
            if re.fullmatch(pattern, first):
                return _TEXT_READERS[opening](file)
    layout = options.model_copy(update={"separator": options.separator or known.separator})
    dialect, start = sniff(file, head, schema, layout, quoted=known.quoted)
    if format is None and not start.known:
        if known.reader:
            return known.reader(file)
        if schema is EVENTS and not options.columns and lines.looks_like_lists(head):
            # LightGCN's train.txt and test.txt list each user's items in no order.
            return (lines.read_adjacency if known.holds == "split" else lines.read_sequences)(file)
    declared = known.columns.split()
    unnamed = not start.named or head[start.skipped].startswith("#")
    if unnamed and len(declared) == len(start.columns):
        start = replace(start, columns=declared)
        return replace(read_delimited(file, head, dialect, start), named=True)
    return read_delimited(file, head, dialect, start)
