"""CSV, TSV and their relatives.

Polars parses each block. It pads short rows and names no lines, so a block whose separators do not
add up is walked with the ``csv`` module instead, which finds the rows at fault.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from llmrec.data.options import ReadOptions
from llmrec.data.readers import limits
from llmrec.data.readers.header import Start, find_start, usual_width
from llmrec.data.readers.names import Schema
from llmrec.data.readers.table import LINE, PROBLEM, Table, numbered, quote, without_empty_rows
from llmrec.data.readers.text import TextFile
from llmrec.data.reading import Part

SEPARATORS = ("::", "\t", ";", "|", ",", " ")
_UNIT = "\x1f"  # stands in for a separator that is not one byte
_UNQUOTED = ", so a field that holds the separator may lack its quotes"

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True
    #: Whether spaces follow the separator.
    spaced: bool = False

    @property
    def byte(self) -> str:
        return self.separator if len(self.separator.encode()) == 1 else _UNIT

    def unify(self, text: str) -> str:
        return text if self.byte == self.separator else text.replace(self.separator, _UNIT)

    def reader(self, lines: Iterator[str], *, strict: bool = True) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.byte,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )

    def split(self, line: str) -> list[str]:
        """One line's fields, whatever its quotes."""
        line = self.unify(line.strip(" ") if self.separator == " " else line)
        return next(self.reader(iter([line]), strict=False), [])


def sniff(
    file: TextFile, head: list[str], schema: Schema, options: ReadOptions, *, quoted: bool
) -> tuple[Dialect, Start]:
    """The separator that reveals a known header, or else that splits the lines most evenly."""
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*', head[0])
    given = options.separator or (declared and declared[1])
    found = []
    for separator in [given] if given else SEPARATORS:
        spaced = separator == " " or any(f'{separator} "' in line for line in head)
        dialect = Dialect(separator, quoted and separator != "::", spaced and separator != "\t")
        rows = [dialect.split(line) for line in head]
        if declared:
            rows[0] = []
        width, filled = usual_width(rows), sum(map(any, rows))
        limits.check_shape(file.path, 0, width if separator != " " else 0)
        start = find_start(rows, schema, options)
        even = sum(len(row) == width for row in rows) / max(filled, 1) if width > 1 else 0
        # Spaces also part the words of titles and names, so they come last.
        sure = separator != " " or len(start.columns) == width
        rank = (start.known > 0 and sure, even >= 0.5, separator != " " and even > 0, even, width)
        found.append(((*rank, dialect.quoted), dialect, start))
    _, dialect, start = max(found, key=lambda each: each[0])
    return dialect, start


def read_delimited(file: TextFile, head: list[str], dialect: Dialect, start: Start) -> Table:
    part = Part(str(file.path), "csv", "line", dialect.separator, file.encoding, dialect.quoted)
    notes = start.notes(part.name, [[line] for line in head])
    return Table(part, _blocks(file, dialect, start), start.named, notes=notes)


def _blocks(file: TextFile, dialect: Dialect, start: Start) -> Iterator[pl.DataFrame]:
    skip, source = start.first_record, file.blocks()
    for line, text in source:
        if line <= skip:
            *above, text = text.split("\n", skip - line + 1)
            line += len(above)
        if text:
            text = dialect.unify(text)
            block = _parse(text, line, dialect, start.columns)
            if block is None:
                more = (dialect.unify(text) for _, text in source)
                block = _walk(text, line, dialect, start.columns, more)
            yield without_empty_rows(block)


def _parse(text: str, line: int, dialect: Dialect, columns: list[str]) -> pl.DataFrame | None:
    """The block, if every record has exactly the table's fields."""
    quoted = dialect.quoted and '"' in text
    if quoted and (dialect.spaced or text.count('"') % 2):
        return None
    try:
        block = pl.read_csv(
            text.encode(),
            has_header=False,
            separator=dialect.byte,
            quote_char='"' if quoted else None,
            schema={f"column_{n}": pl.String for n in range(len(columns))},
        )
    except (pl.exceptions.PolarsError, OSError):  # OSError: text that starts like an archive
        return None
    block.columns = columns

    def within(character: str) -> pl.Series:
        counts = pl.all().str.count_matches(character, literal=True)
        return block.select(pl.sum_horizontal(counts).cast(pl.Int64)).to_series()

    if block[columns[-1]].has_nulls():
        separators = text.count(dialect.byte) - (within(dialect.byte).sum() if quoted else 0)
        if separators != block.height * (len(columns) - 1):
            return None
    if not quoted or text.count("\n") == block.height:
        return numbered(block, line)
    breaks = within("\n")
    return numbered(block, line).with_columns(pl.col(LINE) + breaks.cum_sum() - breaks)


def _walk(
    text: str, first: int, dialect: Dialect, columns: list[str], more: Iterator[str]
) -> pl.DataFrame:
    """Record by record. A quoted field that runs past the block draws on the blocks after it."""
    lines, width = text.split("\n")[:-1], len(columns)
    at = begin = 0

    def feed() -> Iterator[str]:
        nonlocal at
        while True:
            if at == len(lines):
                lines.extend(next(more, "").split("\n")[:-1])
            if at == len(lines):
                return
            at += 1
            yield lines[at - 1] + "\n"

    records: list[list[str | int | None]] = []
    reader = dialect.reader(feed())
    while (begin := at) < len(lines):
        problem = None
        try:
            fields = next(reader)
        except csv.Error:
            at, reader = begin + 1, dialect.reader(feed())
            fields = replace(dialect, quoted=False).split(lines[begin])
            # Files with other separators are often written without quoting.
            if dialect.separator in ",;":
                problem = "a quoted field does not close where it should"
        if not problem and len(fields) != width:
            if not "".join(fields).strip():
                continue
            if len(fields) < width or "".join(islice(fields, width, None)).strip():
                problem = f"the row has {len(fields)} fields where {width} are expected"
                problem += ", so it may be cut off" if len(fields) < width else _UNQUOTED
        if problem:
            problem, fields = f"{problem}: {quote(lines[begin])}", [""] * width
        records.append([*(cell or None for cell in fields[:width]), first + begin, problem])
    schema = dict.fromkeys(columns, pl.String) | {LINE: pl.Int64, PROBLEM: pl.String}
    return pl.DataFrame(records, schema=schema, orient="row")
