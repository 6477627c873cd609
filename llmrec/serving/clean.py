"""``llmrec.clean``: the user's own rows, less those that a defence removes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from llmrec.data import Dataset
from llmrec.data.allowed import Allow, allow_files, read_allowed
from llmrec.data.export import check_output, write_rows
from llmrec.data.load import Source
from llmrec.data.reading import Reading, locate
from llmrec.data.spreadsheets import for_spreadsheets
from llmrec.defenses.base import Defense
from llmrec.errors import DataError, MethodError
from llmrec.models.base import Context, Findings
from llmrec.output import OutputFolder, Place
from llmrec.registry.catalogue import methods
from llmrec.registry.choice import Choice, choose, find
from llmrec.registry.needs import check_needs
from llmrec.registry.plugins import load_plugins
from llmrec.serving.source import read_both, validating_if_asked, without
from llmrec.training.resources import pinned

DEFAULT = "auto"
CHANGES = pl.Schema(
    {
        "file": pl.String(),
        "line": pl.Int64(),
        "user": pl.String(),
        "item": pl.String(),
        "removed_by": pl.String(),
        "score": pl.Float64(),
        "reason": pl.String(),
    }
)


@dataclass(frozen=True, eq=False)
class Cleaned:
    #: A row of ``CHANGES`` for each row of the source that was left out.
    changes: pl.DataFrame
    #: The rows that were ``read``, ``kept``, ``removed`` and ``unreadable``; those kept
    #: ``unexamined``; ``users_removed`` whole; and edits other than removal, left ``unapplied``.
    counts: dict[str, int]
    _source: Dataset = field(repr=False)
    _kept: pl.Series = field(repr=False)

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The rows that were kept, with all their columns. Cells of a text file stay text."""
        with TemporaryDirectory() as folder:
            write_rows(self._source, self._kept, path := Path(folder) / "rows.parquet")
            return pl.read_parquet(path.read_bytes())


def changes_path(out: Place) -> Path:
    """``clean.changes.csv`` for ``clean.csv``; ``clean.tsv.changes.csv`` for ``clean.tsv``."""
    path = Path(out)
    return path.parent / f"{path.name.removesuffix('.csv')}.changes.csv"


def clean(
    data: Source,
    defense: str = DEFAULT,
    *,
    out: Place | None = None,
    allow: Allow = None,
    seed: int = 0,
    plugins: Iterable[Place] = (),
    **read: Any,
) -> Cleaned:
    """Remove what the defence's ``edit_data`` does. With ``out``, write the rest and the changes.

    Reading options such as ``min_rating`` limit what the defence examines. The rows that they
    hide from it are kept, except those of a user who loses every row that was examined. No detector
    flags the users of ``allow``, a table or a list.
    """
    load_plugins(plugins)
    choice = _editing(choose(defense, "defense"))
    whole, used = read_both(data, read)
    reading = whole.reading or Reading()
    if any(reading.removed.values()):
        raise DataError(
            f"{whole.name} was filtered when it was loaded, so those rows would be lost. "
            "Give clean the source itself, with the same options."
        )
    check_needs(used, choice.parts)
    allowed = read_allowed(allow, whole)
    if out is not None:
        path, beside = Path(out), changes_path(out)
        check_output(whole, path)
        folder = OutputFolder(
            path.parent, [path.name, beside.name], [*whole.files, *allow_files(allow)]
        )

    with pinned(1):
        used, edits = validating_if_asked(partial(_edit, choice, allowed), used, seed)

    events = _in_ids(whole, whole.events)
    hidden = without(events, used.events, "row")
    followed = hidden.join(edits.users, on="user")
    removed = pl.concat([edits.rows, followed]).sort("row")
    kept, unreadable = without(events, removed, "row")["row"], _unreadable(reading)
    if reading.places is not None:
        removed = removed.hstack(locate(reading.places, removed["row"]))
    tables = CHANGES.to_frame(), removed.drop("row"), unreadable
    changes = pl.concat(tables, how="diagonal_relaxed")
    counts = {"read": len(whole) + len(unreadable), "kept": len(kept), "removed": len(removed)}
    counts |= {"unreadable": len(unreadable), "unexamined": len(hidden) - len(followed)}
    counts |= {"users_removed": len(edits.users), "unapplied": edits.unapplied}
    if out is not None:
        with folder.write(beside.name) as draft:
            for_spreadsheets(changes).write_csv(draft)
            folder.remove([beside.name])  # so that it is never beside rows of another run
            write_rows(whole, kept, path)
    return Cleaned(changes, counts, whole, kept)


@dataclass(frozen=True)
class _Edits:
    #: ``row, user, item, removed_by, score, reason``
    rows: pl.DataFrame
    #: ``user, removed_by, score, reason`` of those who lost every row.
    users: pl.DataFrame
    #: Events that were added or altered.
    unapplied: int


def _edit(choice: Choice, allowed: frozenset[str], data: Dataset, context: Context) -> _Edits:
    original, removals = data, []
    for part in choice.parts:
        own = replace(context, findings=Findings(), allowed=allowed)
        edited = part.create().edit_data(data, own)
        gone = without(data.events, edited.events, "row").join(
            original.events, on="row", how="semi"
        )
        scores = pl.Series([None] * len(gone), dtype=pl.Float64)
        reasons = scores.cast(pl.String)
        for found in own.findings.suspicions[-1:]:
            scores = pl.Series(found.scores[gone["user"].to_numpy()])
            reasons = pl.Series(map(found.reasons.get, gone["user"]), dtype=pl.String)
        name = pl.lit(part.method.about.name)
        removals.append(
            _in_ids(data, gone).with_columns(removed_by=name, score=scores, reason=reasons)
        )
        data = edited
    rows = pl.concat(removals)
    emptied = pl.col("user").is_in(data.user_ids.filter(data.lengths == 0).implode())
    users = rows.filter(emptied).unique("user", keep="last").drop("row", "item")
    shared = [column for column in original.events.columns if column in data.events]
    return _Edits(rows, users, len(without(data.events, original.events, *shared)))


def _editing(choice: Choice) -> Choice:
    def edits(method: type[Any]) -> bool:
        return method.edit_data is not Defense.edit_data

    idle = [part.method.about.name for part in choice.parts if not edits(part.method)]
    if idle or not choice.parts:
        names = (entry["name"] for entry in methods() if entry["kind"] == "defense")
        able = ", ".join(name for name in names if edits(find(name, "defense")))
        other = " To train with it, use `llmrec fit`." if idle else ""
        raise MethodError(
            f"{idle[0] if idle else choice.text} does not edit data, so it cannot clean a file. "
            f"These do: {able}.{other}"
        )
    return choice


def _in_ids(data: Dataset, events: pl.DataFrame) -> pl.DataFrame:
    ids = data.with_events(events.select("row", "user", "item")).to_frame()
    return ids.insert_column(0, events["row"])


def _unreadable(reading: Reading) -> pl.DataFrame:
    """The rows of events that ``bad_rows="skip"`` left out. Side tables have their own."""
    if reading.rejected is None:
        return CHANGES.to_frame()
    own = pl.col("file").is_in([part.name for part in reading.parts])
    return reading.rejected.filter(own).with_columns(removed_by=pl.lit("--bad-rows skip"))
