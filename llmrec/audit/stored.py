"""An audit's folder."""

import json
from pathlib import Path

import polars as pl

from llmrec.audit.tables import Detection
from llmrec.output import Place
from llmrec.report.bundle import opened

FORMAT = 1
USERS, ITEMS, CAMPAIGNS = "users.csv", "items.csv", "campaigns.json"
EXACT, SUMMARY = "users.parquet", "summary.json"


def open_detection(folder: Place) -> Detection:
    """What ``detect`` wrote."""
    folder = Path(folder)
    with opened(folder / SUMMARY, FORMAT, (EXACT, ITEMS, CAMPAIGNS)) as summary:
        users = pl.read_parquet(folder / EXACT, glob=False)
        kinds = {"item": pl.String, "score": pl.Float64}
        items = pl.read_csv(folder / ITEMS, schema_overrides=kinds, glob=False)
        return Detection(users, items, json.loads((folder / CAMPAIGNS).read_bytes()), summary)
