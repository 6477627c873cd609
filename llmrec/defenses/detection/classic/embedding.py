"""Vectors for users and items, learned from samples of ratings, co-occurrences and labels."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from pydantic import Field
from scipy import sparse
from torch import Tensor

from llmrec.defenses.detection.classic.base import like, owners
from llmrec.models.base import Floats, Indices, Seen
from llmrec.registry.declaration import MethodConfig

#: The samples of each kind in one step, and the most users whose pairs are counted.
BATCH, MOST_USERS = 8192, 25_000


class Embedded(MethodConfig):
    dim: int = Field(10, ge=1, le=1024, description="Length of the vectors.")
    epochs: int = Field(200, ge=1, description="Steps of Adam, each on a fresh sample.")
    negatives: float = Field(
        2, gt=0, description="The shift of the mutual information. The papers have 25 and 256."
    )


def sppmi(seen: Seen, negatives: float) -> Seen:
    """Between users: the positive part of log(n D / (N N')) - log(negatives).

    n is the number of items that two users share, if it is above 4, and N its sum for one user.
    """

    def blocks() -> Iterator[tuple[int, Any]]:
        for start in range(0, seen.shape[0], 500):
            counts = (seen[start : start + 500] @ columns).tocoo()
            counts.data *= (counts.data > 4) & (counts.row + start != counts.col)
            counts.eliminate_zeros()
            yield start, counts

    seen = like(seen, np.ones(seen.nnz, np.float32))
    columns, parts = seen.T.tocsr(), []
    totals = np.concatenate([counts.sum(axis=1, dtype=np.float64) for _, counts in blocks()])
    for start, counts in blocks():
        chance = totals[counts.row + start] * totals[counts.col] / max(totals.sum(), 1)
        counts.data = np.log(counts.data / chance / negatives).clip(0).astype(np.float32)
        counts.eliminate_zeros()
        parts.append(counts.tocsr())
    return sparse.vstack(parts, format="csr")


class Vectors:
    """Tables of vectors, and the terms of losses on them."""

    def __init__(self, dim: int, rng: np.random.Generator, **rows: int) -> None:
        self._rng = rng
        self.tables = {
            name: torch.tensor(
                rng.normal(0, 0.1, (count, dim)), dtype=torch.float32, requires_grad=True
            )
            for name, count in rows.items()
        }

    def __getitem__(self, name: str) -> Floats:
        return self.tables[name].detach().numpy()

    def take(self, name: str, rows: Indices) -> Tensor:
        return self.tables[name].index_select(0, torch.from_numpy(rows))

    def _draw(self, matrix: Seen) -> tuple[Indices, Indices, Tensor]:
        entries = self._rng.integers(matrix.nnz, size=min(BATCH, matrix.nnz))
        rows = matrix.indptr.searchsorted(entries, "right") - 1
        return (
            rows,
            matrix.indices[entries].astype(np.int64),
            torch.tensor(matrix.data[entries]).float(),
        )

    def fit_to(
        self, matrix: Seen, columns: str, l2: tuple[float, float], biases: Tensor | None = None
    ) -> Tensor:
        """The squared error of the users' products with that table, on the matrix's entries."""
        if not matrix.nnz:
            return torch.zeros(())
        rows, others, values = self._draw(matrix)
        left, right = self.take("users", rows), self.take(columns, others)
        errors = values - (left * right).sum(1)
        if biases is not None:
            errors = errors - biases[0, rows] - biases[1, others]
        return (
            errors.square() + l2[0] * left.square().sum(1) + l2[1] * right.square().sum(1)
        ).mean()

    def rank(self, triples: tuple[Indices, Indices, Indices], l2: float) -> Tensor:
        """Minus the log chance that each spammer's product with an item beats a genuine user's."""
        fakes, items, genuine = map(self.take, ("users", "items", "users"), triples)
        margins = ((fakes - genuine) * items).sum(1)
        penalty = sum(each.square().sum(1) for each in (fakes, items, genuine))
        return (l2 * penalty - torch.nn.functional.logsigmoid(margins)).sum() / max(1, len(margins))

    def descend(self, loss: Callable[[], Tensor], steps: int, *more: Tensor) -> None:
        optimizer = torch.optim.Adam([*self.tables.values(), *more], 0.05)
        for _ in range(steps):
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()


def triples(
    seen: Seen, signs: Floats, rng: np.random.Generator, co_rated: bool
) -> Callable[[], tuple[Indices, Indices, Indices]]:
    """Draws spammers, an item of each, and a genuine user: with ``co_rated``, one who has it."""
    spam = np.flatnonzero(signs[users := owners(seen)] > 0)
    genuine = np.flatnonzero(signs < 0)
    raters = like(seen, np.ones(seen.nnz))[genuine].T.tocsr()
    counts = np.diff(raters.indptr)
    spam = spam[counts[seen.indices[spam]] > 0] if co_rated else spam

    def draw() -> tuple[Indices, Indices, Indices]:
        entries = rng.choice(spam, min(BATCH, len(spam)))
        items = seen.indices[entries].astype(np.int64)
        if co_rated:
            others = raters.indices[raters.indptr[items] + rng.integers(counts[items])]
        else:
            others = rng.integers(len(genuine), size=len(items))
        return users[entries], items, genuine[others]

    return draw
