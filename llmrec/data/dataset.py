"""The immutable table of events that everything else reads."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from llmrec.data.reading import Reading

#: Event columns with a fixed meaning. Any other column of ``Dataset.events`` is context.
EVENT_COLUMNS: dict[str, pl.DataType] = {
    "row": pl.Int64(),  # stable and unique; as read, the record's position in its source
    "user": pl.Int32(),  # index into user_ids
    "item": pl.Int32(),  # index into item_ids
    "rating": pl.Float64(),
    "time": pl.Float64(),  # Unix seconds
    "count": pl.Float64(),  # plays, quantity
    "behavior": pl.String(),
    "basket": pl.String(),
}


@dataclass(frozen=True, eq=False)
class SideData:
    """Tables beside the events. They are keyed by the user's own ids, as text."""

    items: pl.DataFrame | None = None  # item, then title and other attributes
    users: pl.DataFrame | None = None  # user, then attributes
    links: pl.DataFrame | None = None  # user, other: directed social links
    tags: pl.DataFrame | None = None  # user, item, tag
    triples: pl.DataFrame | None = None  # head, relation, tail
    entities: pl.DataFrame | None = None  # item, entity: the item's node among the triples

    def __iter__(self) -> Iterator[tuple[str, pl.DataFrame]]:
        """The tables that are present, by name."""
        tables = ((each.name, getattr(self, each.name)) for each in fields(self))
        return ((name, table) for name, table in tables if table is not None)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Events between users and items.

    ``events`` has the columns ``row``, ``user`` and ``item``, and any others of ``EVENT_COLUMNS``.
    A user may meet an item more than once: repeats stay in ``events``, and ``matrix`` merges them.
    """

    name: str
    events: pl.DataFrame
    user_ids: pl.Series
    item_ids: pl.Series
    #: Whether, in the absence of times, the order of rows is the order of events.
    ordered: bool = False
    synthetic: bool = False
    side: SideData = field(default_factory=SideData)
    #: ``user, label`` with 1 for fake, where the source has them. Training data never does.
    labels: pl.DataFrame | None = None
    #: How the source was read. Training data has none.
    reading: Reading | None = None

    @classmethod
    def from_ids(cls, name: str, events: pl.DataFrame) -> Dataset:
        """Index a checked table whose ``user`` and ``item`` are text ids, with no nulls.

        Indices follow the sorted ids, so they do not depend on the order of rows.
        """
        (users, user), (items, item) = _index(events["user"]), _index(events["item"])
        if "row" not in events.columns:
            events = events.with_row_index("row")
        events = events.with_columns(user, item)
        known = [pl.col(c).cast(kind) for c, kind in EVENT_COLUMNS.items() if c in events.columns]
        context = [pl.col(c) for c in events.columns if c not in EVENT_COLUMNS]
        return cls(name, events.select(*known, *context).rechunk(), users, items)

    def __repr__(self) -> str:
        sizes = f"{self.n_users:,} users, {self.n_items:,} items, {len(self):,} interactions"
        return f"Dataset({self.name!r}: {sizes})"

    def __len__(self) -> int:
        return self.events.height

    def __getstate__(self) -> dict[str, object]:
        """Send no cached view to a worker."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that it was read from, which no command may overwrite."""
        return self.reading.files if self.reading else ()

    @property
    def offers(self) -> frozenset[str]:
        """What the data has, in the words that methods use for their needs."""
        columns = {"rating": "ratings", "time": "times", "behavior": "behaviors"}
        columns |= {"basket": "baskets", "count": "counts"}
        found = {word for column, word in columns.items() if column in self.events.columns}
        found |= {name for name in ("links", "tags", "triples") if name in dict(self.side)}
        if self.ordered or "times" in found:
            found.add("order")
        if self.side.users is not None and self.side.users.width > 1:
            found.add("user-attributes")
        described = set() if self.side.items is None else set(self.side.items.columns) - {"item"}
        if "title" in described:
            found.add("item-text")
        if described - {"title"}:
            found.add("attributes")
        return frozenset(found)

    @cached_property
    def sequences(self) -> pl.DataFrame:
        """The events by user, and for each user in order of time, then of row."""
        by = [column for column in ("user", "time", "row") if column in self.events.columns]
        # Such a sort takes twice the memory of its table, so large ones go in blocks of users.
        keys, blocks = self.events.select(by).with_row_index(), min(len(self) // 1_000_000 + 1, 16)
        block = self.events["user"] // (self.n_users // blocks + 1)
        return self.events[
            pl.concat(keys.filter(block == n).sort(by)["index"] for n in range(blocks))
        ]

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """One event for each user and item, the latest, in the order of ``matrix``'s entries."""
        return self.events[self._latest]

    @cached_property
    def _latest(self) -> pl.Series:
        """The position of each of ``pairs``. Only repeats need the slow sort by several keys."""
        pair = self.events["user"].cast(pl.Int64) * self.n_items + self.events["item"]
        order = pair.arg_sort()
        pair = pair[order]
        last = pair.ne_missing(pair.shift(-1))
        tied = (~last | pair.eq_missing(pair.shift())).arg_true()
        keys = [name for name in ("user", "item", "time", "row") if name in self.events.columns]
        repeats = self.events.select(keys)[order[tied]].with_columns(place=order[tied])
        settled = repeats.sort(keys)["place"]
        return order.scatter(tied, settled).filter(last)

    @cached_property
    def matrix(self) -> csr_array[np.float64]:
        """Users by items, read-only: the latest rating, or 1 where there are no ratings."""
        pairs = self.events.select(pl.col("^(user|item|rating)$"))[self._latest]
        rated = "rating" in pairs.columns
        values = pairs["rating"].to_numpy() if rated else np.ones(pairs.height)
        lengths = np.bincount(pairs["user"].to_numpy(), minlength=self.n_users)
        starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
        matrix = csr_array(
            (values, pairs["item"].to_numpy(), starts), shape=(self.n_users, self.n_items)
        )
        matrix.has_canonical_format = True
        for array in (matrix.data, matrix.indices, matrix.indptr):
            array.flags.writeable = False
        return matrix

    @property
    def seen(self) -> csr_array[np.bool_]:
        """Users by items: true where they met, even at a rating of zero."""
        matrix = self.matrix
        return csr_array(
            (np.ones(matrix.nnz, np.bool_), matrix.indices, matrix.indptr), matrix.shape
        )

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of distinct items of each user."""
        return np.diff(self.matrix.indptr).astype(np.int64)

    @property
    def owners(self) -> NDArray[np.int64]:
        """The user of each of ``pairs``."""
        return np.repeat(np.arange(self.n_users), self.lengths)

    @property
    def popularity(self) -> NDArray[np.int64]:
        """The number of distinct users of each item."""
        return np.bincount(self.matrix.indices, minlength=self.n_items)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, whatever its name and the format that it was read from."""
        digest = hashlib.sha256(b"ordered" if self.ordered else b"")
        ids = self.user_ids.rename("user").to_frame(), self.item_ids.rename("item").to_frame()
        for table in (self.events.drop("row"), *ids, *dict(self.side).values()):
            for column in table:
                digest.update(f"{column.name}:{len(column)}:".encode())
                if column.dtype.is_numeric():
                    digest.update(np.ascontiguousarray(column.to_numpy()).data)
                else:
                    digest.update(column.to_frame().write_ndjson().encode())
        return digest.hexdigest()

    def item_column(self, name: str) -> pl.Series:
        """A column of the items' table, by index. It is null for what the table lacks."""
        table = self.side.items
        if table is None or name not in table:
            return pl.repeat(None, self.n_items, dtype=pl.String, eager=True).rename(name)
        return self.item_ids.replace_strict(table["item"], table[name], default=None).rename(name)

    def with_events(self, events: pl.DataFrame) -> Dataset:
        """Other events over the same users and items, without the labels or the reading."""
        return replace(self, events=events, labels=None, reading=None)

    def outline(self) -> Dataset:
        """Who met what, and no more: for holding on to large data."""
        return self.with_events(self.events.select("user", "item"))

    def of_users(self, users: NDArray[np.int64]) -> Dataset:
        """Only these users, numbered in this order, over the same items."""
        places = np.full(self.n_users, -1, np.int32)
        places[users] = np.arange(len(users))
        renumbered = places[self.events["user"].to_numpy()]
        events = self.events.with_columns(user=renumbered).filter(renumbered >= 0)
        ids, side = self.user_ids[users], {}
        for name, table in self.side:
            if people := {"user", "other"} & set(table.columns):
                side[name] = table.filter(pl.all_horizontal(pl.col(people).is_in(ids.implode())))
        return replace(self.with_events(events), user_ids=ids, side=replace(self.side, **side))

    def to_frame(self) -> pl.DataFrame:
        """The events in the user's own ids."""
        return self.events.drop("row").with_columns(
            user=self.user_ids.gather(self.events["user"]),
            item=self.item_ids.gather(self.events["item"]),
        )


def _index(ids: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct ids in order, and each id's place among them. Categories are hashed once."""
    if not isinstance(ids.dtype, pl.Categorical):
        ids = ids.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    distinct = ids.unique()
    distinct = distinct.gather(distinct.cast(pl.String).arg_sort())
    codes = distinct.to_physical().to_numpy()
    places = np.zeros(codes.max(initial=0) + 1, np.int32)
    places[codes] = np.arange(len(codes))
    return distinct.cast(pl.String), pl.Series(ids.name, places).gather(ids.to_physical())
