"""The results of a grid, fresh or reopened."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from llmrec.errors import OutputError
from llmrec.experiments import store
from llmrec.experiments.row import SCHEMA
from llmrec.experiments.summary import summarize, with_improvement
from llmrec.experiments.verdict import Verdict, verdicts


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    #: One row for each cell that has ended: what ``results.csv`` holds.
    table: pl.DataFrame
    #: The grid: its ``data``, ``methods``, ``settings`` of each METHOD, and ``protocol`` in words.
    grid: dict[str, Any]
    #: For each distinct message of a failed cell, where it arose.
    tracebacks: dict[str, str]
    #: Cells that an interrupted run did not reach.
    pending: int = 0

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Means, spreads and tests over seeds. See ``summarize``."""
        return summarize(self.table)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return verdicts(self.summary)

    @property
    def failed(self) -> pl.DataFrame:
        return self.table.filter(status="failed")

    def __repr__(self) -> str:
        lines = [f"Results({self.table.height} cells, {self.failed.height} failed)"]
        return "\n".join(lines + [f"{each.data}: {each.text}" for each in self.verdicts])


def collect(source: store.Store, grid: dict[str, Any]) -> Results:
    cells = grid["cells"]
    stored = source.cells(cell["key"] for cell in cells)
    rows = [
        cell | (stored[cell["key"]] if "status" not in cell else {})
        for cell in cells
        if "status" in cell or cell["key"] in stored
    ]
    table = pl.DataFrame({name: [row.get(name) for row in rows] for name in SCHEMA}, SCHEMA)
    tracebacks = {row["message"]: row["traceback"] for row in rows if row["status"] == "failed"}
    described = {name: value for name, value in grid.items() if name != "cells"}
    return Results(with_improvement(table), described, tracebacks, len(cells) - len(rows))


def open_results(folder: str | os.PathLike[str]) -> Results:
    """The results of the latest grid that was run into a folder, finished or not."""
    path = Path(folder) / store.NAME
    missing = OutputError(f"{folder} holds no results. Give the --out folder of `llmrec run`.")
    if not path.is_file():
        raise missing
    with closing(store.Store(path)) as opened:
        if (grid := opened.latest_grid()) is None:
            raise missing
        return collect(opened, grid)
