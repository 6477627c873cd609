"""Dropout that draws few random numbers."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Each mask is a stretch of one long random mask, from a random place.

    On the CPU, drawing a fresh mask costs several times as much as the layer that it follows.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate, self._mask = rate, torch.empty(0)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return values
        size = values.numel()
        if len(self._mask) < 2 * size + 4096 or self._mask.device != values.device:
            kept = torch.rand(4 * size + 4096, device=values.device) >= self.rate
            self._mask = kept / (1 - self.rate)
        start = int(torch.randint(len(self._mask) - size, ()))
        return values * self._mask[start : start + size].view_as(values)
