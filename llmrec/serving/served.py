"""A fitted model that answers in the user's own ids."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict
from scipy.sparse import csr_array

from llmrec.core import ranking_metrics
from llmrec.errors import DataError, MethodError
from llmrec.models.base import Floats, Indices, Ranker, Seen, VectorModel

#: Users ranked at a time. A model of unknown workings may build a row of scores for each.
BATCH, VECTOR_BATCH = 1024, 65_536


class Summary(BaseModel):
    """How a model was fitted, and how well it did."""

    model_config = ConfigDict(frozen=True)

    data: str
    model: str
    defense: str
    #: Each method's name, version and full settings: the model, then the defences.
    methods: list[dict[str, Any]]
    seed: int
    threads: int
    device: str
    users: int
    items: int
    #: Events that were trained on, that reading options left out, and that defences removed.
    trained: int
    filtered: int
    removed: int
    #: Pairs that were held out for validation.
    held_out: int
    #: Users whom a detector left out; None without a detector.
    flagged_users: int | None
    #: NDCG@20 on the held-out pairs, of this very model and of the popularity baseline.
    validation: float
    validation_popularity: float
    #: What was chosen on the held-out pairs: ``epochs``, and strengths such as ``apr.eps``.
    chosen: dict[str, Any]
    versions: dict[str, str]


class Vectors(VectorModel):
    """All that serving needs of a dot-product model, with none of its code."""

    def __init__(self, users: Floats, items: Floats) -> None:
        super().__init__()
        self.users, self.items = users, items

    def vectors(self, users: Indices) -> tuple[Floats, Floats]:
        return self.users[users], self.items


@dataclass(frozen=True, eq=False, repr=False)
class Served:
    """What ``llmrec.fit`` and ``llmrec.load_model`` return."""

    summary: Summary
    model: Ranker
    #: Every user of the data. The model knows the first ``summary.users``.
    users: pl.Series
    #: ``item``, and ``title`` where the data had titles.
    items: pl.DataFrame
    #: For each of ``users``, everything that they have in the data, trained on or not.
    seen: Seen
    #: Each item's number of users, in the data as the defences left it.
    popularity: Indices

    def __repr__(self) -> str:
        return f"Served({self.summary.model!r}, defense={self.summary.defense!r})"

    def recommend(
        self, users: str | int | Iterable[str | int] | None = None, k: int = 10
    ) -> pl.DataFrame:
        """``user, item, rank, fallback``: up to ``k`` new items for each user; by default, for all.

        A user whom the model does not know gets the most popular items, with ``fallback`` true.
        """
        if k < 1:
            raise DataError(f"k must be at least 1, not {k}.")
        k = min(k, self.items.height)
        if users is None:
            ids, rows = self.users, np.arange(len(self.users))
        else:
            ids = _as_ids(users)
            rows = np.array([self._rows.get(each, -1) for each in ids], np.int64)
        known = (rows >= 0) & (rows < self.summary.users)
        lists = np.empty((len(rows), k), np.int32)
        lists[known] = self._rank(self.model, rows[known], k)
        others, copies = np.unique(rows[~known], return_inverse=True)
        lists[~known] = self._rank(self._popular, others, k)[copies]
        row, place = np.nonzero(lists >= 0)
        columns = {"user": ids.gather(row), "item": self.items["item"].gather(lists[row, place])}
        return pl.DataFrame(columns | {"rank": place + 1, "fallback": ~known[row]})

    def _rank(self, model: Ranker, rows: Indices, k: int) -> Indices:
        lists = np.empty((len(rows), k), np.int64)
        step = VECTOR_BATCH if isinstance(model, Vectors) else BATCH
        for start in range(0, len(rows), step):
            batch = rows[start : start + step]
            seen = self._histories[batch]
            lists[start : start + step] = found = model.top_k(batch, k, seen)
            if np.nansum(ranking_metrics(found, seen, k)["hr"]):
                raise MethodError(
                    f"{self.summary.model} recommends items that users already have. "
                    "Its top_k must obey `exclude`."
                )
        return lists

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {user: row for row, user in enumerate(self.users.to_list())}

    @cached_property
    def _histories(self) -> Seen:
        """``seen`` with an empty last row, which is what a stranger's -1 selects."""
        seen = self.seen
        starts = np.append(seen.indptr, seen.indptr[-1])
        return csr_array((seen.data, seen.indices, starts), (seen.shape[0] + 1, seen.shape[1]))

    @cached_property
    def _popular(self) -> Vectors:
        return Vectors(np.ones((len(self.users), 1)), self.popularity[:, None].astype(np.float64))


def _as_ids(users: str | int | Iterable[str | int]) -> pl.Series:
    """Each id once, spelt as the readers spell it."""
    given = [users] if isinstance(users, str | int | np.integer) else list(users)
    for user in given:
        if not isinstance(user, str | int | np.integer) or not str(user).strip():
            raise DataError(f"{user!r} is not a user id. Give ids as text or whole numbers.")
    ids = pl.Series(list(map(str, given)), dtype=pl.String)
    return ids.str.strip_chars().str.normalize("NFC").unique(maintain_order=True)
