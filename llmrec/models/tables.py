"""Embedding tables, and the products of their rows that ranking losses are made of."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from llmrec import _core
from llmrec.models.network import Batch


class Table(nn.Module):
    """A vector for each user or item. The optimiser steps only the rows that are ``touched``."""

    touched: Tensor

    def __init__(self, rows: int, dim: int, deviation: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(rows, dim) * deviation)
        self.register_buffer("touched", torch.zeros(rows, dtype=torch.bool), persistent=False)

    def rows(self, index: Tensor, native: bool) -> Tensor:
        """The vectors at ``index``. If ``native``, their gradient reaches no other row."""
        if not native:
            return self.weight.index_select(0, index)
        vectors: Tensor = _NativeRows.apply(_STAND_IN, self, index)
        return vectors

    def sink(self) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """The gradient and the flags, for the Rust primitives to write in place."""
        weight = self.weight
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)
        return weight.grad.numpy(), self.touched.numpy()


class Products(NamedTuple):
    """For each sample, with user vector p, positive vector a and negative vector b."""

    positive: Tensor  # p . a
    negative: Tensor  # p . b
    user_square: Tensor  # |p|^2
    gap_square: Tensor  # |a - b|^2
    total_square: Tensor  # |p|^2 + |a|^2 + |b|^2


def gather(users: Table | Tensor, items: Table | Tensor, batch: Batch) -> list[Tensor]:
    """Each sample's three vectors."""
    tables = zip((users, items, items), batch[:3], strict=True)
    return [_weight(table).index_select(0, index) for table, index in tables]


def products(users: Table | Tensor, items: Table | Tensor, batch: Batch, native: bool) -> Products:
    """The products of a batch, from learned tables or from a network's output vectors."""
    if not native:
        p, a, b = gather(users, items, batch)
        terms = p * a, p * b, p * p, (a - b).square(), p * p + a * a + b * b
        return Products(*(term.sum(-1) for term in terms))
    inputs = (_STAND_IN if isinstance(each, Table) else each for each in (users, items))
    return Products(*_NativeProducts.apply(*inputs, (users, items), batch))


def candidate_scores(users: Table, items: Table, index: Tensor, candidates: Tensor) -> Tensor:
    """The score of each user at ``index`` for their column of items, on the CPU, as constants."""
    arrays = (each.numpy(force=True) for each in (users.weight, items.weight, index, candidates))
    return torch.from_numpy(_core.candidate_scores(*arrays))


def _weight(table: Table | Tensor) -> Tensor:
    return table.weight if isinstance(table, Table) else table


#: Autograd sees this in place of a table, whose gradient is written in place and row by row.
#: Asking autograd for a table's gradient is then an error, and never a silent zero.
_STAND_IN = torch.zeros((), requires_grad=True)


def refuse_second_derivatives() -> None:
    """For a hand-written backward pass, through which they would silently be wrong."""
    if torch.is_grad_enabled():
        raise RuntimeError("The Rust primitives have no second derivative: need 'autograd'.")


class _NativeRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, _weight: Tensor, table: Table, index: Tensor) -> Tensor:
        ctx.table, ctx.index = table, index
        return table.weight.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[None, None, None]:
        refuse_second_derivatives()
        gradient, touched = map(torch.from_numpy, ctx.table.sink())
        gradient.index_add_(0, ctx.index, upstream)
        touched.index_fill_(0, ctx.index, True)
        return None, None, None


class _NativeProducts(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, _users: Tensor, _items: Tensor, tables: tuple[Table | Tensor, ...], batch: Batch
    ) -> tuple[Tensor, ...]:
        users, items = (_weight(table).detach().contiguous().numpy() for table in tables)
        ctx.tables = tables
        ctx.gather = users, items, *(index.contiguous().numpy() for index in batch[:3])
        return tuple(map(torch.from_numpy, _core.triple_products(ctx.gather)))

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        refuse_second_derivatives()
        sinks = [
            table.sink()
            if isinstance(table, Table)
            else (np.zeros(table.shape, np.float32), np.zeros(len(table), np.bool_))
            for table in ctx.tables
        ]
        _core.triple_backward(ctx.gather, [each.contiguous().numpy() for each in upstream], *sinks)
        dense = (
            None if isinstance(table, Table) else torch.from_numpy(values)
            for table, (values, _) in zip(ctx.tables, sinks, strict=True)
        )
        return *dense, None, None
