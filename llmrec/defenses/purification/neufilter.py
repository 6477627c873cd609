import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import normalize

from llmrec.defenses.base import Defense
from llmrec.models.network import Pass
from llmrec.models.readers.state_filter import StateFilter
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.trainer import Trainer

MEMORY = 16


class KalmanGain(nn.Module):
    """prior + K z, where z is the surprise at the item, and a GRU of past surprises makes K."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.read = nn.Sequential(nn.Linear(dim + 1, MEMORY), nn.Tanh())
        self.gru, self.write = nn.GRUCell(MEMORY, MEMORY), nn.Linear(MEMORY, dim)
        #: For each event since they were last taken: how far the state moved, and its distance from
        #: the second estimate.
        self.strains: list[Tensor] = []

    def forward(
        self, prior: Tensor, estimate: Tensor, item: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        surprise, gap = 1 - (prior * item).sum(dim=1, keepdim=True), estimate - prior
        updated = self.gru(self.read(torch.cat([gap, surprise], dim=1)), memory)
        posterior = prior + self.write(updated).sigmoid() * gap * surprise
        if self.training:
            moved = (normalize(posterior) - prior.detach()).square().mean()
            self.strains.append(moved + (estimate - posterior).norm(dim=1).mean())
        return posterior, updated


@register(
    "neufilter",
    family="purification",
    fidelity="reconstructed",
    paper="xia2024neural",
    needs={"states"},
    baseline="state-filter",
)
class NeuralKalman(Defense):
    """Learns how far each event should move a user's state, as a Kalman filter's gain does.

    The move is the surprise at the item, 1 - prior . item, times a gain that a GRU makes from the
    user's earlier surprises. The gain is a share of the way to the second estimate in each
    dimension, where the authors' is a free vector. Only users are filtered.
    """

    class Config(MethodConfig):
        weight: float = Field(
            0.01, ge=0, description="Penalty on a state's moves and its distance."
        )

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        network = trainer.network
        assert isinstance(network, StateFilter)
        network.gain = self.gain = KalmanGain(network.config.dim).to(trainer.context.device)
        trainer.optimizer.add(self.gain, network.dense_rate)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        strain, self.gain.strains = torch.stack(self.gain.strains).mean(), []
        return losses + self.config.weight * strain
