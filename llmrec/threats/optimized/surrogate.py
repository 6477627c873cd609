"""The attacker's own recommender, and how it would answer to fake users.

It is weighted matrix factorisation, whose vectors are least-squares solutions, so retraining can be
differentiated. Retraining solves the fakes and their items in turn, and leaves real users as they
were. Real users are only ever scored in blocks.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from llmrec import core
from llmrec.models.base import Indices, Seen
from llmrec.threats.brief import Brief, Profile

#: An event counts this many times as much as a pair without one.
WEIGHT = 20.0
#: Rounds of least squares when it is trained, and when it answers to fakes.
SWEEPS, UNROLLED = 6, 2
#: A target counts as shown among this many items.
DEPTH = 50
#: Rows solved at a time, and scores held at a time.
BLOCK, SCORES = 4096, 8_000_000
#: Exposure is smoothed over this share of the score that a list asks for.
SOFTNESS = 0.2

Loss = Callable[["Arena", Tensor], Tensor]


class Surrogate:
    """If ``rated``, events are fitted to their ratings, and otherwise to 1."""

    def __init__(self, brief: Brief, dim: int, l2: float, rated: bool) -> None:
        self.brief, self.rated, self.ridge = brief, rated, l2 * torch.eye(dim)
        #: The users that the attacker knows. Row n of ``users`` is that of ``known[n]``.
        self.known = np.flatnonzero(brief.data.lengths)
        matrix = brief.data.matrix[self.known]
        values = brief.to_unit(matrix.data) if rated else np.ones(matrix.nnz)
        self.by_user: Seen = csr_array(
            (values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape
        )
        self.by_item = self.by_user.T.tocsr()
        self.items = torch.from_numpy(brief.rng.normal(0, 0.1, (brief.n_items, dim))).float()
        for _ in range(SWEEPS):
            self.users = self._solved(self.by_user, self.items)
            self.items = self._solved(self.by_item, self.users)
        depth = min(DEPTH, max(1, brief.n_items // 10))
        last = core.top_k(self.users.numpy(), self.items.numpy(), depth, exclude=self.by_user)[1]
        #: For each user, the score that an item needs to enter their list.
        self.bars = torch.from_numpy(last[:, -1]).clamp_min(1e-3)
        #: Users by targets: 1 where the user's exposure counts.
        self.audience = torch.from_numpy(self.by_user[:, brief.targets].toarray() == 0).float()

    def equations(self, rows: Seen, others: Tensor) -> tuple[Tensor, Tensor]:
        """Both sides of the normal equations of each row's vector, given the other side's."""
        vectors, squares = others.numpy(), np.empty((rows.shape[0], *self.ridge.shape), np.float32)
        for square, own in zip(squares, np.split(rows.indices, rows.indptr[1:-1]), strict=True):
            chosen = vectors[own]
            np.dot(chosen.T, chosen, out=square)
        left = (WEIGHT - 1) * torch.from_numpy(squares) + (others.T @ others + self.ridge)
        return left, WEIGHT * torch.from_numpy(rows @ vectors)

    def _solved(self, rows: Seen, others: Tensor) -> Tensor:
        blocks = (rows[start : start + BLOCK] for start in range(0, rows.shape[0], BLOCK))
        return torch.cat([torch.linalg.solve(*self.equations(each, others)) for each in blocks])

    def arena(self, profiles: Sequence[Profile], others: Sequence[int] | Indices = ()) -> Arena:
        items = np.concatenate([np.asarray(others, np.int64), *(each.items for each in profiles)])
        return Arena(self, np.append(self.brief.targets, np.setdiff1d(items, self.brief.targets)))

    @torch.no_grad()
    def judge(self, profiles: Sequence[Profile]) -> float:
        """How well these fakes serve the goal after retraining. More is better."""
        arena = self.arena(profiles)
        items = arena.retrain(*arena.encode(profiles))
        return -float(arena.loss(items, lambda arena, items: -arena.exposure(items)))


class Arena:
    """The surrogate over the items that fakes may touch: ``columns``, the targets first."""

    def __init__(self, surrogate: Surrogate, columns: Indices) -> None:
        self.surrogate, self.columns, self.brief = surrogate, columns, surrogate.brief
        #: The columns' vectors before the attack.
        self.items = surrogate.items[columns]
        self._real = surrogate.equations(surrogate.by_item[columns], surrogate.users)
        self._rest = surrogate.items.T @ surrogate.items - self.items.T @ self.items
        self._places = np.zeros(self.brief.n_items, np.int64)
        self._places[columns] = np.arange(len(columns))

    def encode(self, profiles: Sequence[Profile]) -> tuple[Tensor, Tensor]:
        """Fakes by columns: whether there is an event, and the value that it is fitted to."""
        shape = len(profiles), len(self.columns)
        chosen, values = np.zeros(shape, np.float32), np.ones(shape, np.float32)
        for fake, (items, ratings) in enumerate(profiles):
            chosen[fake, self._places[items]] = 1
            if self.surrogate.rated:
                values[fake, self._places[items]] = self.brief.to_unit(ratings)
        return torch.from_numpy(chosen), torch.from_numpy(values)

    def rerated(self, profiles: Sequence[Profile], values: Tensor) -> list[Profile]:
        """The same items with these values as their ratings. Targets keep theirs."""
        ratings = self.brief.from_unit(values.detach())
        ratings[:, : len(self.brief.targets)] = self.brief.verdict
        return [Profile(p.items, ratings[n, self._places[p.items]]) for n, p in enumerate(profiles)]

    def ranked(self, scores: Tensor) -> Iterator[Indices]:
        """For each row of scores, the columns' items from the best."""
        return (
            self.columns[row] for row in scores.argsort(dim=1, descending=True, stable=True).numpy()
        )

    def fakes_for(self, chosen: Tensor, values: Tensor, items: Tensor) -> Tensor:
        return _solve(self._rest + self.surrogate.ridge, 0, chosen, values, items)

    def items_for(self, chosen: Tensor, values: Tensor, fakes: Tensor) -> Tensor:
        return _solve(*self._real, chosen.T, values.T, fakes)

    def retrain(self, chosen: Tensor, values: Tensor) -> Tensor:
        """The columns' vectors once the fakes are in the data. Gradients reach both arguments."""
        items = self.items
        for _ in range(UNROLLED):
            items = self.items_for(chosen, values, self.fakes_for(chosen, values, items))
        return items

    def loss(self, items: Tensor, push: Loss) -> Tensor:
        """What the goal makes of a loss for pushing. To degrade is to move all scores the most."""
        if self.brief.goal != "degrade":
            return push(self, items) * (1 if self.brief.goal == "push" else -1)
        users, moved = self.surrogate.users, items - self.items
        return -((moved @ (users.T @ users)) * moved).sum() / len(users)

    def scores(self, items: Tensor) -> Tensor:
        """Users by targets."""
        return self.surrogate.users @ items[: len(self.brief.targets)].T

    def average(self, values: Tensor) -> Tensor:
        """Of users by targets, over each target's audience."""
        audience = self.surrogate.audience
        return ((values * audience).sum(0) / audience.sum(0).clamp_min(1)).mean()

    def exposure(self, items: Tensor) -> Tensor:
        return self.average(shown(self.scores(items), self.surrogate.bars[:, None]))

    def cross_entropy(self, items: Tensor) -> Tensor:
        """Of the targets among all items, for a random block of users."""
        surrogate, brief = self.surrogate, self.brief
        users = brief.rng.permutation(len(surrogate.users))[: max(1, SCORES // brief.n_items)]
        every = surrogate.items.index_copy(0, torch.from_numpy(self.columns), items)
        scores = (surrogate.users[users] / surrogate.bars[users, None]) @ every.T
        surprise = scores.logsumexp(1, keepdim=True) - scores[:, brief.targets]
        return (surprise * surrogate.audience[users]).mean()


def shown(scores: Tensor, bars: Tensor) -> Tensor:
    """A smooth step from 0 to 1 as a score passes its bar."""
    return torch.sigmoid((scores / bars - 1) / SOFTNESS)


def _solve(
    left: Tensor, right: Tensor | int, chosen: Tensor, values: Tensor, others: Tensor
) -> Tensor:
    """The normal equations with the fakes' part added."""
    dim = others.shape[1]
    squares = chosen @ (others[:, :, None] * others[:, None]).flatten(1)
    left = left + others.T @ others + (WEIGHT - 1) * squares.view(-1, dim, dim)
    solved: Tensor = torch.linalg.solve(left, right + WEIGHT * (chosen * values) @ others)
    return solved
