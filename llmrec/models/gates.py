"""Binary choices whose logits can be learned."""

from collections.abc import Callable

import torch
from torch import Tensor


def arm_slope(logits: Tensor, losses: Callable[[Tensor], Tensor]) -> Tensor:
    """An unbiased estimate of the expected loss's gradient, from two antithetic draws (ARM).

    Each choice is true with probability sigmoid(logit). ``losses`` gives one number for a draw, or
    one for each choice.
    """
    uniform = torch.rand_like(logits)
    with torch.no_grad():
        change = losses(uniform > (-logits).sigmoid()) - losses(uniform < logits.sigmoid())
    return change * (uniform - 0.5)


def relaxed(logits: Tensor, temperature: float, noisy: bool) -> Tensor:
    """A choice from 0 to 1 that has a gradient. With noise it is a concrete draw."""
    noise = torch.rand_like(logits).logit(1e-6) if noisy else 0
    return torch.sigmoid((logits + noise) / temperature)
