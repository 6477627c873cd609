"""The account of how a source was read."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from llmrec.data.options import ReadOptions


@dataclass(frozen=True)
class Part:
    """One file or frame of events."""

    name: str
    format: str
    #: What a position in it is called: "line", "row" or "record". Positions count from 1.
    unit: str = "line"
    separator: str | None = None
    encoding: str | None = None
    #: Whether quotes enclose fields, or are characters like any other.
    quoted: bool = True
    path: Path | None = None
    #: The file's size and time of change when it was read.
    stamp: tuple[int, int] | None = None


@dataclass(frozen=True, eq=False)
class Reading:
    #: Every file that was opened. No command may overwrite one.
    files: tuple[Path, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    parts: tuple[Part, ...] = ()
    #: The source itself, where it was a frame.
    frame: pl.DataFrame | None = None
    #: The source's column for each role, such as ``{"user": "Customer ID"}``.
    columns: dict[str, str] = field(default_factory=dict)
    #: The columns that were left out, each with the reason.
    ignored: dict[str, str] = field(default_factory=dict)
    #: ``row, file, line``, wherever a record is not on the line after the record before it.
    places: pl.DataFrame | None = None
    #: ``file, line, reason`` for each row skipped under ``bad_rows="skip"``.
    rejected: pl.DataFrame | None = None
    #: The rule that was applied to repeats, and the ``row`` ids that it removed.
    repeats: str = "keep"
    merged: pl.Series | None = None
    #: How many events each step of preparation removed.
    removed: dict[str, int] = field(default_factory=dict)
    #: Whatever else was decided along the way.
    notes: tuple[str, ...] = ()


def locate(places: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """The ``file`` and ``line`` of each ``row`` id, given ``Reading.places``."""
    before = places[places["row"].search_sorted(rows, side="right") - 1]
    return before.select("file", line=pl.col("line") + rows - pl.col("row"))
