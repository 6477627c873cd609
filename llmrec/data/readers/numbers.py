"""Numbers as people spell them."""

import polars as pl

from llmrec.data.readers.names import simple
from llmrec.data.readers.table import in_parallel, is_plain


class AmbiguousError(Exception):
    """A cell can be read in two ways, and the rest of its column does not settle which."""

    def __init__(self, position: int, problem: str, remedy: str) -> None:
        super().__init__(position, problem, remedy)
        self.position, self.problem, self.remedy = position, problem, remedy


def to_numbers(column: pl.Series, decimal: str | None, *, large: bool = True) -> pl.Series:
    """Floats, with null where a cell is no number.

    Where numbers are not ``large``, as with ratings, a lone mark is the decimal mark.
    """
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        exact = column.cast(pl.String) if column.dtype == pl.Float32 else column
        return exact.cast(pl.Float64)
    column = column.cast(pl.String)
    numbers = in_parallel(column, pl.first().cast(pl.Float64, strict=False))
    if numbers.null_count() == column.null_count():
        settled = decimal == "." or (decimal is None and not large)
        if settled or not column.str.contains(".", literal=True).any():
            return numbers
    spellings = column.drop_nulls().unique(maintain_order=True)
    text = spellings.str.normalize("NFKC").str.strip_chars().str.replace("\u2212", "-")
    point, comma = _read(text, ".", ","), _read(text, ",", ".")
    if decimal:
        values = point if decimal == "." else comma
    else:
        points, commas = (point.is_not_null(), comma.is_not_null())
        for_point, for_comma = (points & ~commas).any(), (commas & ~points).any()
        unsure = spellings.filter((point != comma) & point.is_finite())
        if large and for_point == for_comma and len(unsure):
            raise AmbiguousError(
                column.index_of(unsure[0]) or 0,
                f'the mark in "{unsure[0]}" could part decimals or thousands',
                'Say which is the decimal mark: --decimal "." or --decimal ",".',
            )
        if large:
            values = comma.fill_null(point) if for_comma else point.fill_null(comma)
        else:
            values = text.str.replace(",", ".").cast(pl.Float64, strict=False)
            values = values.fill_null(point).fill_null(comma)
    return column.replace_strict(spellings, values, default=None, return_dtype=pl.Float64)


def _read(text: pl.Series, decimal: str, thousands: str) -> pl.Series:
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+(\{decimal}\d*)?$")
    bare = text.str.replace_all(f"[{thousands} ']", "").zip_with(grouped, text)
    # A thousands mark that is left over makes the cell unreadable.
    bare = bare.str.replace(thousands, "?", literal=True).str.replace(decimal, ".", literal=True)
    return bare.cast(pl.Float64, strict=False)


def to_attribute(column: pl.Series, decimal: str | None) -> pl.Series:
    """A column with no fixed role: numbers if that loses nothing, and otherwise text.

    The result does not depend on whether the format has types.
    """
    coded = simple(column.name).endswith(("id", "code", "zip", "isbn", "asin", "sku"))
    if not is_plain(column):
        values = [None if value is None else str(value) for value in column.to_list()]
        return pl.Series(column.name, values, pl.String)
    if coded or not column.dtype.is_numeric():
        column = column.cast(pl.String).str.strip_chars().replace("", None)
        head = column.drop_nulls().head(100)
        if coded or not head.str.contains(r"^[-+\d.,]").all():
            return column
        if column.str.contains(r"^[-+]?0\d|^\d{16}").any():
            return column
    try:
        numbers = to_numbers(column, decimal)
    except AmbiguousError:
        numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count() or (numbers.abs() >= 2**53).any():
        return column.cast(pl.String)
    numbers = numbers.fill_nan(None)
    return numbers.cast(pl.Int64) if (numbers == numbers.round()).all() else numbers
