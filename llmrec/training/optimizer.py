"""Row-sparse Adam."""

import math

import torch
from torch import Tensor, nn

from llmrec import _core
from llmrec.models.tables import Table

BETAS, EPSILON = (0.9, 0.999), 1e-8


class RowAdam:
    """Adam, in which a table's rows that got no gradient stand still, moments included.

    Each step clears the gradients. ``native`` runs the tables' steps in Rust. Parameters outside
    tables move at the share ``dense`` of the rate.
    """

    def __init__(self, network: nn.Module, rate: float, native: bool, dense: float = 1) -> None:
        self.rate, self.native, self.steps = rate, native, 0
        self.parameters: list[nn.Parameter] = []
        self._tables: list[Table | None] = []
        self._shares: list[float] = []
        #: For each parameter, its first and second moments side by side.
        self.moments: list[Tensor] = []
        self.add(network, dense)

    def add(self, module: nn.Module, dense: float) -> None:
        """Also step this module's parameters."""
        added = [each for each in module.parameters() if each.requires_grad]
        tables = {each.weight: each for each in module.modules() if isinstance(each, Table)}
        self.parameters += added
        self._tables += [tables.get(parameter) for parameter in added]
        self._shares += [dense] * len(added)
        self.moments += [torch.zeros_like(torch.atleast_2d(p)).tile(2) for p in added]
        for weight, table in tables.items():
            if weight.requires_grad:
                weight.register_post_accumulate_grad_hook(_Marker(table.touched))

    @torch.no_grad()
    def step(self) -> None:
        self.steps += 1
        rate = self.rate * math.sqrt(1 - BETAS[1] ** self.steps) / (1 - BETAS[0] ** self.steps)
        states = zip(self.parameters, self._tables, self._shares, self.moments, strict=True)
        for value, table, share, moments in states:
            if value.grad is None:
                continue
            if table is None:
                _update(torch.atleast_2d(value), value.grad, moments, rate * share)
                value.grad = None
            elif self.native:
                _core.adam_rows(value.numpy(), table.sink(), moments.numpy(), rate, BETAS, EPSILON)
            else:
                rows = table.touched.nonzero().squeeze(1)
                value[rows], moments[rows] = _update(
                    value[rows], value.grad[rows], moments[rows], rate
                )
                value.grad.zero_()
                table.touched.zero_()


class _Marker:
    """Flags the rows that a gradient from PyTorch's own operations reached."""

    def __init__(self, touched: Tensor) -> None:
        self.touched = touched

    def __call__(self, weight: Tensor) -> None:
        if weight.grad is not None:
            self.touched |= weight.grad.any(dim=1)


def _update(value: Tensor, gradient: Tensor, moments: Tensor, rate: float) -> tuple[Tensor, Tensor]:
    first, second = moments.chunk(2, dim=-1)
    first.lerp_(gradient, 1 - BETAS[0])
    second.lerp_(gradient.square(), 1 - BETAS[1])
    return value.addcdiv_(first, second.sqrt() + EPSILON, value=-rate), moments
