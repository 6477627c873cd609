"""Finding where a table starts, in the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from llmrec.data.options import ReadOptions
from llmrec.data.readers.names import Schema, simple
from llmrec.data.readers.table import column_names, positions

Rows = Sequence[Sequence[str]]
_TITLE_ROWS = 40
_VALUE = re.compile(r"[-+]?\d[\d\s.,:/TZ+-]*")


@dataclass(frozen=True)
class Start:
    #: The number of rows above the header, or above the data if there is no header.
    skipped: int
    named: bool
    columns: list[str]
    #: How many of the header's names are known.
    known: int = 0

    @property
    def first_record(self) -> int:
        return self.skipped + self.named

    def notes(self, name: str, rows: Rows) -> list[str]:
        above = [cell for row in rows[: self.skipped] for cell in row if cell.strip()]
        return [f"{name}: skipped the text above the table: {above[0][:60]}"] if above else []


def find_start(rows: Rows, schema: Schema, options: ReadOptions) -> Start:
    """The header is the row with the most known names, or a first row of words above numbers."""
    width = usual_width(rows)
    given = {simple(name) for name in options.columns.values() if not name.isdigit()}
    above = takewhile(lambda row: not _is_record(row, width), rows[:_TITLE_ROWS])
    known = [_known(row, schema, given) for row in above]
    if options.header is not False and max(known, default=0) >= 2:
        at = known.index(max(known))
        return Start(at, True, column_names(rows[at]), known[at])
    at = next((n for n, row in enumerate(rows) if not _is_title(row, width)), 0)
    named = options.header
    if named is None:
        keyed = any(schema.candidates(role, rows[at]) for role in schema.required)
        named = _is_header(rows[at:], keyed)
    return Start(at, named, column_names(rows[at]) if named else positions(width))


def usual_width(rows: Rows) -> int:
    widths = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _known(row: Sequence[str], schema: Schema, given: set[str]) -> int:
    words = [cell for cell in row[:200] if len(cell) < 60 and not _VALUE.fullmatch(cell)]
    found = {column for role in schema.roles for column in schema.candidates(role, words)[:1]}
    return len(found | {word for word in words if simple(word) in given})


def _is_title(row: Sequence[str], width: int) -> bool:
    filled = [cell.strip() for cell in row if cell.strip()]
    if not filled or (filled[0].startswith(("#", "%")) and len(row) != width):
        return True
    return len(filled) == 1 < width and bool(re.search(r"[^\W\d] |^\D+$", filled[0]))


def _is_record(row: Sequence[str], width: int) -> bool:
    """Nothing below a full row that is mostly values can be the header."""
    values = sum(bool(_VALUE.fullmatch(cell.strip())) for cell in row)
    return len(row) == width and all(row) and values > width / 2


def _is_header(rows: Rows, keyed: bool) -> bool:
    """Whether the first row is unlike the rest. It is ``keyed`` if it names a required column."""
    first, below = rows[0], [row for row in rows[1:] if len(row) == len(rows[0]) and any(row)]
    if any(_VALUE.fullmatch(cell.strip()) for cell in first):
        return False
    unlike = keyed
    for name, *column in zip(first, *below, strict=True):
        shapes = [re.sub(r"\d+", "9", cell.strip()) for cell in (name, *column)]
        if "9" in shapes[0] and shapes[0] in shapes[1:]:  # u1 above u2
            return False
        digits = sum("9" in shape for shape in shapes[1:])
        numbers = sum(bool(_VALUE.fullmatch(cell.strip())) for cell in column)
        unlike |= (numbers if "9" in shapes[0] else digits) > 0.9 * len(column)
    return unlike
