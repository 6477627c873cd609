"""Text that a spreadsheet would run as a formula, on its way out and back."""

import polars as pl

_FORMULA = r"(\s*[=+\-@]|[\t\r\n])"


def for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe goes before any such text."""
    return table.with_columns(pl.col(pl.String).str.replace(f"^{_FORMULA}", "'${1}"))


def from_spreadsheets(ids: pl.Series, known: pl.Series) -> pl.Series:
    """The ids without that apostrophe, but for those that are known with it."""
    return ids.zip_with(ids.is_in(known.implode()), ids.str.replace(f"^'{_FORMULA}", "${1}"))
