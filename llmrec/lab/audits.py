"""A finished audit, ready to be reviewed. Call its functions through a ``Child``."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from llmrec.data.readers import read_columns
from llmrec.data.spreadsheets import for_spreadsheets, from_spreadsheets
from llmrec.errors import DataError, LlmrecError
from llmrec.lab.choosing import dataset
from llmrec.lab.requests import Audit
from llmrec.output import atomic

MARKS = "marks.csv"


class Review(NamedTuple):
    users: pl.DataFrame
    items: pl.DataFrame
    #: As in ``campaigns.json``, without their users.
    campaigns: list[dict[str, Any]]
    #: In sentences.
    finding: list[str]
    #: What would repeat it, unless it was made from a frame.
    request: Audit | None
    #: 1 for a fake: the marks so far, or else the labels that the audit was given.
    marks: dict[str, int]


def review(folder: Path, plugins: tuple[str, ...] = ()) -> Review:
    from llmrec.audit import sections
    from llmrec.audit.stored import open_detection

    found = open_detection(folder)
    asked = {key: found.summary[key] for key in ("method", "seed")}
    source = found.summary["source"]
    request = Audit.checked({**source, **asked, "plugins": plugins}) if source else None
    lines = sections.in_brief(found)
    campaigns = [{k: v for k, v in each.items() if k != "users"} for each in found.campaigns]
    marks = _marks(folder, request, found.users["user"])
    return Review(found.users, found.items, campaigns, [*lines, sections.CAUTION], request, marks)


def _marks(folder: Path, request: Audit | None, users: pl.Series) -> dict[str, int]:
    if (folder / MARKS).is_file():
        table = read_columns(folder / MARKS, ["user", "label"])
        return dict(
            zip(from_spreadsheets(table["user"], users), map(int, table["label"]), strict=True)
        )
    if request and request.read.labels:
        try:
            labels = dataset(request.data, request.read).labels
        except LlmrecError:
            return {}
        return {} if labels is None else dict(labels.rows())
    return {}


def save_marks(folder: Path, marks: dict[str, int]) -> None:
    """As a labels file. With no mark left there is no file."""
    if not marks:
        (folder / MARKS).unlink(missing_ok=True)
        return
    table = pl.DataFrame({"user": list(marks), "label": list(marks.values())})
    with atomic(folder / MARKS) as draft:
        for_spreadsheets(table).write_csv(draft)


def with_marks(request: Audit, folder: Path) -> Audit:
    """The same audit, which learns from the marks."""
    file, read = (folder / MARKS).absolute(), request.read
    if file.is_file():
        ignored = (*read.ignore, *filter(None, [read.label_column]))
        changes = {"labels": file, "fake_label": None, "label_column": None, "ignore": ignored}
    else:
        changes = {"labels": None} if read.labels == file else {}
    return request.model_copy(update={"read": read.model_copy(update=changes)})


def history(request: Audit | None, user: str) -> pl.DataFrame:
    """An account's events in order: ``item``, and any ``title``, ``rating`` and ``time``."""
    from llmrec.audit.tables import titles_of

    if request is None:
        raise DataError("This audit was made from a frame, so its log cannot be opened again.")
    unlabelled = {"labels": None, "fake_label": None} if request.read.labels else {}
    log = dataset(request.data, request.read.model_copy(update=unlabelled))
    place = log.user_ids.search_sorted(user)
    if place >= log.n_users or log.user_ids[place] != user:
        raise DataError(f"{log.name} has no user {user!r}. Check the id.")
    events = log.events.filter(user=place)
    events = events.sort(column for column in ("time", "row") if column in events)
    items = events["item"].to_numpy()
    table = log.item_ids[items].to_frame("item")
    if "item-text" in log.offers:
        table = table.with_columns(title=pl.Series(titles_of(log, items), dtype=pl.String))
    table = table.hstack(
        [events[name] for name in ("rating", "behavior", "time") if name in events]
    )
    if "time" in table:
        table = table.with_columns(
            time=pl.from_epoch(pl.col("time").cast(pl.Int64)).dt.strftime("%F %R")
        )
    return table
