"""JSON Lines, and JSON documents that hold a list of records."""

import ast
import io
import json
import re
from pathlib import Path
from typing import Any

import polars as pl

from llmrec.data.readers import limits
from llmrec.data.readers.table import LINE, PROBLEM, Table, literal, numbered, quote
from llmrec.data.readers.text import BLOCK, TextFile, open_bytes
from llmrec.data.reading import Part
from llmrec.errors import DataError

#: Polars reads half a character as a zero.
_HALF = re.compile(r"\\u[dD][89abAB]..(?!\\u[dD][c-fC-F])")


def read_json(file: TextFile) -> Table:
    with open_bytes(file.path) as raw, io.TextIOWrapper(raw, file.encoding, "replace") as stream:
        first, _, rest = stream.read(2**20).lstrip("\ufeff \t\n").partition("\n")
    several = first.startswith("{") and rest.lstrip().startswith("{")
    if several or _is_flat(_record(first)):
        part = Part(str(file.path), "json", "line", encoding=file.encoding)
        return Table(part, (_parse(text, line, file.path) for line, text in file.blocks()))
    part = Part(str(file.path), "json", "record", encoding=file.encoding)
    return Table(part, iter([numbered(_frame(read_document(file), file.path))]))


def read_document(file: TextFile) -> list[dict[str, Any]]:
    """The records of a list, which may be the one list in an object."""
    with open_bytes(file.path) as raw:
        content = bytearray()
        while more := raw.read(BLOCK):
            content += more
            size = max(len(content), file.path.stat().st_size)
            limits.check(file.path, size, limits.DOCUMENT_BYTES, "bytes", "Save it as JSON Lines.")
    try:
        document = json.loads(content.decode(file.encoding).removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise DataError(
            f"{file.path} is not valid JSON, or is cut off ({error}). Mend it or export it again."
        ) from error
    lists = list(filter(_is_records, document.values())) if isinstance(document, dict) else []
    records = lists[0] if len(lists) == 1 else document
    if not _is_records(records):
        raise DataError(
            f"{file.path} is not one list of records. "
            'Save one object for each line, such as {"user": "u1", "item": "i1"}.'
        )
    return list(records)


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _is_flat(record: dict[str, Any] | None) -> bool:
    """Whether an object is a record, not a wrapper of a few details around the records."""
    if not record:
        return False
    return len(record) > 4 or not any(map(_is_records, record.values()))


def _parse(text: str, first: int, path: Path) -> pl.DataFrame:
    data = text.encode()
    try:
        keys = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
        limits.check_shape(path, 0, len(keys))
        block = pl.read_ndjson(data, schema=dict.fromkeys(keys, pl.String))
        if block.height == text.count("\n") and not _HALF.search(text):
            return numbered(block, first)
    except pl.exceptions.PolarsError:
        pass  # The walk below names the line.
    records = []
    for number, line in enumerate(text.split("\n"), first):
        if line.strip():
            record = _record(line)
            problem = f"the line is not a JSON object, so it may be cut off: {quote(line)}"
            records.append({**({PROBLEM: problem} if record is None else record), LINE: number})
    return _frame(records or [{LINE: None}], path).cast({LINE: pl.Int64}).drop_nulls(LINE)


def _record(line: str) -> dict[str, Any] | None:
    # Amazon's 2014 metadata is written as Python literals.
    parse = ast.literal_eval if line.startswith("{'") else json.loads
    try:
        record = parse(line)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return record if isinstance(record, dict) else None


def _whole(text: str) -> str:
    """JSON allows half a character, as when an emoji is cut in two. It keeps its escape."""
    return text.encode(errors="backslashreplace").decode()


def _frame(records: list[dict[str, Any]], path: Path) -> pl.DataFrame:
    def text(value: object) -> str | None:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if value is None:
            return None
        return _whole(
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        )

    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_shape(path, len(records), len(keys))
    columns = {
        literal(_whole(str(key))): [text(record.get(key)) for record in records] for key in keys
    }
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
