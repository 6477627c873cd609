"""``llmrec.clean``: the user's own rows, as a defence removes or corrects them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.data.allowed import Allow, allow_files, read_allowed
from llmrec.data.export import check_output, write_rows
from llmrec.data.load import Source
from llmrec.data.reading import Reading, locate
from llmrec.data.spreadsheets import for_spreadsheets
from llmrec.defenses.base import Defense, Detector
from llmrec.defenses.judges import EventJudge
from llmrec.errors import DataError, MethodError
from llmrec.models.base import Context, Findings
from llmrec.output import OutputFolder, Place
from llmrec.registry.catalogue import methods
from llmrec.registry.choice import Choice, Part, choose, find
from llmrec.registry.needs import check_needs
from llmrec.registry.plugins import load_plugins
from llmrec.serving.source import read_both, validating_if_asked, without
from llmrec.training.fit import fit_model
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
        "corrected_by": pl.String(),
        "rating": pl.Float64(),
        "corrected_to": pl.Float64(),
    }
)


@dataclass(frozen=True, eq=False)
class Cleaned:
    #: A row of ``CHANGES`` for each row of the source that was left out or corrected.
    changes: pl.DataFrame
    #: The rows that were ``read``, ``kept``, ``removed`` and ``unreadable``; those kept
    #: ``unexamined`` or ``corrected``; ``users_removed`` whole; and other edits, ``unapplied``.
    counts: dict[str, int]
    _source: Dataset = field(repr=False)
    _kept: pl.Series = field(repr=False)
    _ratings: dict[int, float] = field(repr=False)

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The rows that were kept, with all their columns. Cells of a text file stay text."""
        with TemporaryDirectory() as folder:
            write_rows(
                self._source, self._kept, path := Path(folder) / "rows.parquet", self._ratings
            )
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
    """Remove or correct what the defence does. With ``out``, write the rest and the changes.

    A defence that judges events in training is trained on its baseline, and its flags are removed.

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
    corrected = edits.corrected.filter(pl.col("row").is_in(kept.implode()))
    changed = pl.concat([removed, corrected], how="diagonal").sort("row")
    if reading.places is not None:
        changed = changed.hstack(locate(reading.places, changed["row"]))
    tables = CHANGES.to_frame(), changed.drop("row"), unreadable
    ratings = dict(corrected.select("row", "corrected_to").iter_rows())
    changes = pl.concat(tables, how="diagonal_relaxed")
    counts = {"read": len(whole) + len(unreadable), "kept": len(kept), "removed": len(removed)}
    counts |= {"unreadable": len(unreadable), "unexamined": len(hidden) - len(followed)}
    counts |= {"users_removed": len(edits.users), "unapplied": edits.unapplied}
    counts["corrected"] = len(corrected)
    if out is not None:
        with folder.write(beside.name) as draft:
            for_spreadsheets(changes).write_csv(draft)
            folder.remove([beside.name])  # so that it is never beside rows of another run
            write_rows(whole, kept, path, ratings)
    return Cleaned(changes, counts, whole, kept, ratings)


@dataclass(frozen=True)
class _Edits:
    #: ``row, user, item, removed_by, score, reason``
    rows: pl.DataFrame
    #: ``user, removed_by, score, reason`` of those who lost every row.
    users: pl.DataFrame
    #: ``row, user, item, corrected_by, rating, corrected_to``
    corrected: pl.DataFrame
    #: Events that were added, or altered in more than their rating.
    unapplied: int


def _edit(choice: Choice, allowed: frozenset[str], data: Dataset, context: Context) -> _Edits:
    original, removals, corrections = data, [], []
    for part in choice.parts:
        own = replace(context, findings=Findings(), allowed=allowed)
        edited = _edited(part, data, own)
        gone = without(data.events, edited.events, "row").join(
            original.events, on="row", how="semi"
        )
        scores = pl.Series([None] * len(gone), dtype=pl.Float64)
        reasons = scores.cast(pl.String)
        for found in own.findings.suspicions[-1:]:
            scores = pl.Series(found.scores[gone["user"].to_numpy()])
            reasons = pl.Series(map(found.reasons.get, gone["user"]), dtype=pl.String)
        for doubts in own.findings.doubts[-1:]:
            scores = gone.join(doubts, ["user", "item"], "left", maintain_order="left")["score"]
        name = pl.lit(part.method.about.name)
        removals.append(
            _in_ids(data, gone).with_columns(removed_by=name, score=scores, reason=reasons)
        )
        corrections.append(_corrections(original, data, edited).with_columns(corrected_by=name))
        data = edited
    rows = pl.concat(removals)
    emptied = pl.col("user").is_in(data.user_ids.filter(data.lengths == 0).implode())
    users = rows.filter(emptied).unique("user", keep="last").drop("row", "item")
    shared = [column for column in original.events.columns if column in data.events]
    unapplied = without(
        data.events, original.events, *(name for name in shared if name != "rating")
    )
    corrected = pl.concat(corrections).unique("row", keep="last")
    corrected = corrected.filter(pl.col("rating") != pl.col("corrected_to"))
    return _Edits(rows, users, corrected, len(unapplied))


def _edited(part: Part, data: Dataset, context: Context) -> Dataset:
    if not issubclass(part.method, EventJudge):
        edited: Dataset = part.create().edit_data(data, context)
        return edited
    model = choose(part.method.about.baseline or "mf", "model")
    fit_model(model, Choice(part.method.about.name, (part,)), data, context)
    spared = np.flatnonzero(Detector.allowed(data, context)).tolist()
    flagged = context.findings.doubts[-1].filter("flagged", ~pl.col("user").is_in(spared))
    return data.with_events(without(data.events, flagged, "user", "item"))


def _corrections(original: Dataset, before: Dataset, after: Dataset) -> pl.DataFrame:
    """The rows whose rating was changed, with the nearest rating that the data has."""
    events, old = (
        each.events if "ratings" in each.offers else each.events.with_columns(rating=pl.lit(0.0))
        for each in (original, before)
    )
    new = (
        old.clear()
        if "ratings" not in after.offers
        else without(after.events, old, "row", "rating")
    )
    scale = events.select(corrected_to=pl.col("rating").unique().sort())
    new = new.select("row", wanted="rating").sort("wanted")
    new = new.join_asof(scale, left_on="wanted", right_on="corrected_to", strategy="nearest")
    changed = events.join(new, on="row")
    return _in_ids(original, changed).hstack(changed.select("rating", "corrected_to"))


def _editing(choice: Choice) -> Choice:
    def edits(method: type[Any]) -> bool:
        return method.edit_data is not Defense.edit_data or issubclass(method, EventJudge)

    idle = [part.method.about.name for part in choice.parts if not edits(part.method)]
    if idle or not choice.parts:
        names = (entry["name"] for entry in methods() if entry["kind"] == "defense")
        able = ", ".join(name for name in names if edits(find(name, "defense")))
        other = " To train with it, use `llmrec fit`." if idle else ""
        raise MethodError(
            f"{idle[0] if idle else choice.text} does not edit data or judge events, so it cannot "
            f"clean a file. These do: {able}.{other}"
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
