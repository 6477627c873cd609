"""The summary as a CSV for spreadsheets. Programs read ``results.csv``, whose names are exact."""

import polars as pl

from llmrec.data.spreadsheets import for_spreadsheets
from llmrec.experiments.results import Results
from llmrec.experiments.row import LABELS


def summary_csv(results: Results) -> str:
    made = [name for name, data in results.grid["data"].items() if data["synthetic"]]
    synthetic = pl.col("data").is_in(made).alias("synthetic")
    table = results.summary.select(*LABELS, synthetic, pl.exclude(LABELS))
    return for_spreadsheets(table).write_csv(include_bom=True, quote_style="non_numeric")
