"""Gaussian diffusion with a network that predicts the clean vector."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from llmrec.models.dropout import Dropout

TIME = 16


class Diffusion(nn.Module):
    """The noise's variance runs linearly from ``low`` to ``high`` over the steps 1, 2, ..."""

    #: For each step from 0, the share of the variance that is still signal.
    signal: Tensor
    times: Tensor

    def __init__(self, size: int, width: int, steps: int, low: float, high: float) -> None:
        super().__init__()
        signal = torch.cat([torch.ones(1), 1 - torch.linspace(low, high, steps)])
        angles = torch.arange(steps + 1.0)[:, None] * torch.logspace(0, -4, TIME // 2)
        self.register_buffer("signal", signal, persistent=False)
        self.register_buffer("times", torch.cat([angles.cos(), angles.sin()], 1), persistent=False)
        self.read, self.when = nn.Linear(size, width), nn.Linear(TIME, width, bias=False)
        self.write, self.dropout = nn.Linear(width, size), Dropout(0.5)

    def corrupt(self, clean: Tensor, steps: Tensor) -> Tensor:
        signal = self.signal[steps, None]
        return signal.sqrt() * clean + (1 - signal).sqrt() * torch.randn_like(clean)

    def predict(self, noisy: Tensor, steps: Tensor) -> Tensor:
        hidden = self.read(self.dropout(normalize(noisy))) + self.when(self.times[steps])
        clean: Tensor = self.write(hidden.tanh())
        return clean

    def forward(self, clean: Tensor) -> tuple[Tensor, Tensor]:
        """The prediction from a random step, and its error, weighted by that step's fall in the
        ratio of signal to noise. The weights are scaled to mean 1.
        """
        steps = torch.randint(1, len(self.signal), (len(clean),), device=clean.device)
        guess, ratios = (
            self.predict(self.corrupt(clean, steps), steps),
            self.signal[1:].logit().exp(),
        )
        weights = torch.cat([ratios.new_ones(1), -ratios.diff()])
        errors = (guess - clean.detach()).square().sum(dim=1)
        return guess, (errors * weights[steps - 1]).mean() / weights.mean()

    def reverse(self, vectors: Tensor) -> Tensor:
        """Every step back from the last, with no noise added."""
        for step in range(len(self.signal) - 1, 0, -1):
            before, now = self.signal[step - 1], self.signal[step]
            guess = self.predict(vectors, torch.tensor([step], device=vectors.device))
            shares = before.sqrt() * (1 - now / before), (now / before).sqrt() * (1 - before)
            vectors = (shares[0] * guess + shares[1] * vectors) / (1 - now)
        return vectors
