"""The summary as a CSV for spreadsheets. Programs read ``results.csv``, whose names are exact."""

import polars as pl

from llmrec.experiments.results import Results
from llmrec.experiments.row import LABELS


def summary_csv(results: Results) -> str:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""
    made = [name for name, data in results.grid["data"].items() if data["synthetic"]]
    synthetic = pl.col("data").is_in(made).alias("synthetic")
    table = results.summary.select(*LABELS, synthetic, pl.exclude(LABELS))
    guarded = table.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r\n])", "'${1}"))
    return guarded.write_csv(include_bom=True, quote_style="non_numeric")
