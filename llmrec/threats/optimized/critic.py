"""What the generative attacks share: real profiles to imitate, and a discriminator."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from llmrec.models.base import Indices
from llmrec.threats.brief import Brief

BATCH, HIDDEN = 32, 64


def perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.LeakyReLU(0.2), nn.Linear(HIDDEN, outputs))


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> float:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


class RealProfiles:
    """The known users' ratings of some items: at most 1, and 0 where there is none."""

    def __init__(self, brief: Brief, columns: Indices) -> None:
        matrix = brief.data.matrix[np.flatnonzero(brief.data.lengths)][:, columns]
        matrix.data = brief.to_unit(matrix.data).astype(np.float32)
        self._matrix, self._rng = matrix, brief.rng

    def batch(self) -> Tensor:
        users = self._rng.integers(self._matrix.shape[0], size=BATCH)
        return torch.from_numpy(self._matrix[users].toarray())


class Critic:
    def __init__(self, network: nn.Module, rate: float = 1e-3) -> None:
        self.network, self._optimizer = network, torch.optim.Adam(network.parameters(), rate)

    def learn(self, real: Tensor, made: Tensor) -> None:
        descend(self._optimizer, self.doubt(real) + softplus(self.network(made.detach())).mean())

    def doubt(self, profiles: Tensor) -> Tensor:
        """The loss of whoever wants these taken for real."""
        return softplus(-self.network(profiles)).mean()
