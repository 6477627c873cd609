"""What was read from a source, and what the data looks like."""

from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from llmrec.data.dataset import EVENT_COLUMNS, Dataset
from llmrec.data.load import Source, load
from llmrec.data.prepare import repeated_rows
from llmrec.data.reading import Part, Reading, locate

_MOST_LEVELS = 25


@dataclass(frozen=True)
class Scale:
    min: float
    mean: float
    max: float
    #: How often each value occurs, where there are few values.
    levels: dict[str, int] | None


@dataclass(frozen=True)
class Tail:
    """How the pairs are spread over users, or over items."""

    min: int
    median: float
    max: int
    #: The share of users, or items, that have one pair only.
    singles: float
    #: The share of pairs that the most active tenth has.
    top_tenth: float
    gini: float


@dataclass(frozen=True, eq=False)
class Summary:
    name: str
    users: int
    items: int
    #: Events, repeats included.
    interactions: int
    #: Distinct pairs of a user and an item.
    pairs: int
    density: float
    parts: tuple[Part, ...]
    columns: dict[str, str]
    context: list[str]
    ignored: dict[str, str]
    ratings: Scale | None
    counts: Scale | None
    #: The first and the last time, in ISO form.
    span: tuple[str, str] | None
    ordered: bool
    behaviors: dict[str, int] | None
    baskets: int | None
    per_user: Tail
    per_item: Tail
    #: The rows of each side table.
    side: dict[str, int]
    #: How many of the events' items have a title.
    titled_items: int
    #: Labelled users: "fake", "genuine", and how many of either are "without_events".
    labels: dict[str, int] | None
    #: The rule for repeats. Under "keep" they are merged only in the user-item matrix.
    repeats: str
    #: ``file, line`` of each event that is merged into another of its pair.
    merged: pl.DataFrame
    #: ``file, line, reason`` of each row that was skipped.
    rejected: pl.DataFrame
    #: How many events each step of preparation removed.
    removed: dict[str, int]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The summary in JSON's types."""
        document = {each.name: getattr(self, each.name) for each in fields(self)}
        document |= {k: asdict(v) for k, v in document.items() if isinstance(v, Scale | Tail)}
        shown = ("name", "format", "separator", "encoding")
        document["parts"] = [{key: getattr(part, key) for key in shown} for part in self.parts]
        lines = self.merged.group_by("file", maintain_order=True).agg(lines="line")
        document["merged"] = {"count": self.merged.height, "files": lines.to_dicts()}
        document["rejected"] = {"count": self.rejected.height, "rows": self.rejected.to_dicts()}
        return document


def inspect(source: Source, **options: Any) -> Summary:
    """Load a source as ``load`` does, and describe it."""
    data = load(source, **options)
    events, reading = data.events, data.reading or Reading()
    merged = repeated_rows(events, "last")
    pairs = events.select("user", "item").filter(~events["row"].is_in(merged.implode()))
    merged = merged if reading.merged is None else reading.merged
    nothing_rejected = pl.DataFrame(
        schema={"file": pl.String, "line": pl.Int64, "reason": pl.String}
    )
    return Summary(
        name=data.name,
        users=data.n_users,
        items=data.n_items,
        interactions=len(data),
        pairs=pairs.height,
        density=pairs.height / (data.n_users * data.n_items),
        parts=reading.parts,
        columns=reading.columns,
        context=[name for name in events.columns if name not in EVENT_COLUMNS],
        ignored=reading.ignored,
        ratings=_scale(events["rating"]) if "rating" in events else None,
        counts=_scale(events["count"]) if "count" in events else None,
        span=_span(events["time"]) if "time" in events else None,
        ordered="order" in data.offers,
        behaviors=dict(_tally(events["behavior"])) if "behavior" in events else None,
        baskets=events["basket"].n_unique() if "basket" in events else None,
        per_user=_tail(np.bincount(pairs["user"], minlength=data.n_users)),
        per_item=_tail(np.bincount(pairs["item"], minlength=data.n_items)),
        side={name: table.height for name, table in data.side},
        titled_items=_titled(data),
        labels=_labels(data),
        repeats=reading.repeats,
        merged=_lines(merged, reading, data.name),
        rejected=nothing_rejected if reading.rejected is None else reading.rejected,
        removed=reading.removed,
        notes=reading.notes,
    )


def _lines(rows: pl.Series, reading: Reading, name: str) -> pl.DataFrame:
    if reading.places is None:
        return (rows + 1).to_frame("line").select(pl.lit(name).alias("file"), "line")
    return locate(reading.places, rows)


def _tally(values: pl.Series) -> list[tuple[Any, ...]]:
    return values.value_counts(name="times").sort(values.name).rows()


def _scale(values: pl.Series) -> Scale:
    few = values.n_unique() <= _MOST_LEVELS
    levels = {f"{value:.12g}": times for value, times in _tally(values)} if few else None
    numbers = values.to_numpy()
    return Scale(float(numbers.min()), float(numbers.mean()), float(numbers.max()), levels)


def _span(times: pl.Series) -> tuple[str, str]:
    def spell(seconds: Any) -> str:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
        return moment.isoformat(timespec="seconds")

    return spell(times.min()), spell(times.max())


def _tail(degrees: NDArray[np.intp]) -> Tail:
    degrees, n, total = np.sort(degrees), len(degrees), degrees.sum()
    return Tail(
        min=int(degrees[0]),
        median=float(np.median(degrees)),
        max=int(degrees[-1]),
        singles=float(np.mean(degrees == 1)),
        top_tenth=float(degrees[-max(1, round(n / 10)) :].sum() / total),
        gini=float(((2.0 * np.arange(1, n + 1) - n - 1) * degrees).sum() / (n * total)),
    )


def _titled(data: Dataset) -> int:
    items = data.side.items
    if items is None or "title" not in items:
        return 0
    return items.filter(pl.col("title") != "", pl.col("item").is_in(data.item_ids.implode())).height


def _labels(data: Dataset) -> dict[str, int] | None:
    if data.labels is None:
        return None
    fake = int(data.labels["label"].sum())
    idle = int((~data.labels["user"].is_in(data.user_ids.implode())).sum())
    return {"fake": fake, "genuine": data.labels.height - fake, "without_events": idle}
