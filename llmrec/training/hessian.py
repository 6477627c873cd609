"""Products with a loss's Hessian and with its inverse, for influence functions.

A vector has one number for each number of the parameters, end to end. A network must run on
PyTorch's own operations for these, since the Rust primitives have no second derivative.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Product = Callable[[Tensor], Tensor]


def gradient(loss: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    """The gradient as one vector. The parameters' ``grad`` is left alone."""
    return _joined(torch.autograd.grad(loss, parameters, materialize_grads=True))


def hessian(loss: Tensor, parameters: Sequence[Tensor]) -> Product:
    """The function that multiplies by the Hessian. It holds the loss's graph."""
    slope = _joined(
        torch.autograd.grad(loss, parameters, create_graph=True, materialize_grads=True)
    )
    return lambda vector: _joined(
        torch.autograd.grad(slope, parameters, vector, retain_graph=True, materialize_grads=True)
    )


def slopes(values: Tensor, parameters: Sequence[Tensor], direction: Tensor) -> Tensor:
    """How fast each of ``values`` changes as the parameters move along ``direction``."""
    weights = torch.zeros_like(values, requires_grad=True)
    pulled = torch.autograd.grad(
        values, parameters, weights, create_graph=True, materialize_grads=True
    )
    return torch.autograd.grad(_joined(pulled), weights, direction)[0]


def solve(product: Product, target: Tensor, damping: float, iterations: int) -> Tensor:
    """v with (H + damping I) v = target, by conjugate gradients of at most so many products.

    Away from a minimum the damped Hessian may curve downwards. The search then stops with what it
    has, or with ``target`` itself at the first step, so that v . target is never negative.
    """
    solution, residual, direction = torch.zeros_like(target), target.clone(), target
    error = float(residual @ residual)
    enough = error * torch.finfo(target.dtype).eps
    for done in range(iterations):
        if error <= enough:
            break
        image = product(direction).add(direction, alpha=damping)
        if (curvature := float(direction @ image)) <= 0:
            return solution if done else target
        solution.add_(direction, alpha=error / curvature)
        residual.sub_(image, alpha=error / curvature)
        before, error = error, float(residual @ residual)
        direction = residual.add(direction, alpha=error / before)
    return solution


def _joined(parts: Sequence[Tensor]) -> Tensor:
    return torch.cat([part.reshape(-1) for part in parts])
