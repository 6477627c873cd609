"""The largest input that is read. Each limit is far above real use."""

from llmrec.errors import DataError

ROWS = 2_000_000_000  # matrices index their entries with 32 bits
COLUMNS = 10_000
LINE_CHARACTERS = 16 * 2**20
FILE_BYTES = 256 * 2**30
#: A workbook, once unpacked, or a JSON document: these are parsed whole.
DOCUMENT_BYTES = 2 * 2**30


def check(name: object, size: int, limit: int, unit: str, remedy: str) -> None:
    if size > limit:
        raise DataError(f"{name} is over the limit of {limit:,} {unit}. {remedy}")


def check_shape(name: object, rows: int, columns: int) -> None:
    check(name, rows, ROWS, "rows", "Export a shorter period or a sample of users.")
    check(name, columns, COLUMNS, "columns", "Export one row for each event: user, item, rating.")
