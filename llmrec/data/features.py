"""Binary features with names, labelled instances over them, and what an attacker may change."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from llmrec.data.readers.names import EVENTS, simple
from llmrec.errors import DataError, suggest

Change: TypeAlias = Literal["auto", "flip", "replace"]
Binary: TypeAlias = "csr_array[np.bool_]"
Mask: TypeAlias = NDArray[np.bool_]

#: A column of decimals with more values than this is cut into so many ranges.
RANGES = 10
EMPTY = "(empty)"
#: The field of features that no instance has, and whose true field is unknown.
UNPLACED = "unplaced"


class Changes(NamedTuple):
    """A threat model, as ``certify_fm`` takes it."""

    mutable: Mask
    #: None if a change flips one feature.
    fields: NDArray[np.int64] | None


@dataclass(frozen=True, eq=False)
class Features:
    #: ``field, value`` for each feature.
    names: pl.DataFrame
    #: The fields of which an instance may have several values.
    sets: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return self.names.height

    @cached_property
    def fields(self) -> list[str]:
        return self.names["field"].unique(maintain_order=True).to_list()

    @cached_property
    def field_of(self) -> NDArray[np.int64]:
        return self.names["field"].cast(pl.Enum(self.fields)).to_physical().to_numpy().astype(int)

    def joined(self, other: Features) -> Features:
        return Features(pl.concat([self.names, other.names]), self.sets | other.sets)

    def fields_in(self, mask: Mask) -> list[str]:
        return [self.fields[each] for each in np.unique(self.field_of[mask])]

    def select(self, names: Sequence[str]) -> Mask:
        """The features of these fields. ``40`` or ``40-59`` stands for features by their index."""
        chosen = np.zeros(len(self), np.bool_)
        for name in names:
            alike = [each for each in self.fields if simple(each) == simple(name)]
            span = re.fullmatch(r"(\d+)(?:-(\d+))?", name)
            if name in self.fields or len(alike) == 1:
                chosen |= self.field_of == self.fields.index(name if alike[1:] else alike[0])
            elif span and int(span[1]) <= int(span[2] or span[1]) < len(self):
                chosen[int(span[1]) : int(span[2] or span[1]) + 1] = True
            else:
                raise DataError(
                    f"There is no field {name!r}. {suggest(name, self.fields)} "
                    f"Or give indices, such as 0-{len(self) - 1}."
                )
        return chosen

    def changes(self, names: Sequence[str] = (), change: Change = "auto") -> Changes:
        """With no names, all but the user and the item may change, and a history before all else.

        ``auto`` replaces values if only whole one-hot fields may change.
        """
        ids = [name for role in EVENTS.required for name in EVENTS.candidates(role, self.fields)]
        others = [name for name in self.fields if name not in (*ids, UNPLACED)]
        mutable = self.select(names or sorted(self.sets) or others or self.fields)
        touched = self.fields_in(mutable)
        one_hot = self.sets.isdisjoint(touched) and (self.select(touched) == mutable).all()
        if change == "replace" and not one_hot:
            raise DataError(
                "Values can be replaced only in whole fields that have one value at a time. "
                "Name such fields as mutable, or let the change be flip."
            )
        return Changes(mutable, self.field_of if one_hot and change != "flip" else None)

    def describe(self, flips: Sequence[int], active: Sequence[int], replacing: bool) -> str:
        """Toggled features in words. A replacement lists the old value before the new."""
        steps, old = [], EMPTY
        for feature in flips:
            field, value = self.names.row(feature)
            if not replacing:
                steps.append(f"{'remove' if feature in active else 'add'} {field} {value}")
            elif feature in active:
                old = value
            else:
                steps.append(f"{field}: {old} -> {value}")
                old = EMPTY
        return "; ".join(steps)


@dataclass(frozen=True, eq=False)
class Instances:
    features: Features
    matrix: Binary
    labels: Mask
    #: What tells the user which instance each is: its line in a file, or its user and item.
    origins: pl.DataFrame

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: Mask) -> Instances:
        rows = np.flatnonzero(chosen)
        parts = self.matrix[rows], self.labels[rows], self.origins[rows]
        return replace(self, matrix=parts[0], labels=parts[1], origins=parts[2])


def from_rows(active: NDArray[np.integer], count: int) -> Binary:
    """The matrix whose rows have these features. -1 stands for none."""
    present = active >= 0
    starts = np.append(0, present.sum(axis=1).cumsum())
    return csr_array((np.ones(starts[-1], np.bool_), active[present], starts), (len(active), count))


def one_hot(table: pl.DataFrame, known: Mask | None = None) -> tuple[Features, NDArray[np.int64]]:
    """A field for each column, and each cell's feature. Ranges come from the ``known`` rows."""
    names, codes = [pl.DataFrame(schema={"field": pl.String, "value": pl.String})], []
    for column in table:
        if column.dtype.is_float() and column.n_unique() > RANGES:
            values = (column if known is None else column.filter(known)).drop_nulls().to_numpy()
            edges = np.quantile(values, np.arange(1, RANGES) / RANGES) if len(values) else []
            column = _ranges(column, np.unique(edges))
        column = column.cast(pl.String).fill_null(EMPTY)
        distinct = column.unique().sort()
        codes.append(distinct.search_sorted(column).to_numpy() + sum(map(len, names)))
        names.append(pl.DataFrame({"field": column.name, "value": distinct}))
    cells = np.array(codes, np.int64).reshape(table.width, table.height).T
    return Features(pl.concat(names)), cells


def _ranges(column: pl.Series, edges: NDArray[np.float64]) -> pl.Series:
    ends = ["-inf", *(f"{edge:.10g}" for edge in edges), "inf"]
    labels = pl.Series(column.name, [f"[{ends[n]}, {ends[n + 1]})" for n in range(len(edges) + 1)])
    return labels.gather(pl.Series(edges).search_sorted(column, "right")).set(
        column.is_null(), None
    )
