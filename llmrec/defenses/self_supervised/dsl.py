import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, softplus

from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.defenses.contrast import graph_network, nodes_of
from llmrec.models.dropout import Dropout
from llmrec.models.network import Pass
from llmrec.models.side.social_gcn import hearsay, link_edges
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.trainer import Trainer

#: Links, and random pairs of users, in a step.
PAIRS = 1024


class Likeness(nn.Module):
    """How alike two users' tastes are, from 0 to 1."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.mix, self.output, self.dropout = (
            nn.Linear(2 * dim, dim),
            nn.Linear(dim, 1),
            Dropout(0.5),
        )

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        mixed = leaky_relu(self.dropout(self.mix(torch.cat([first, second], dim=1))), 0.5)
        return torch.sigmoid(self.output(mixed + first + second)[:, 0])


def alignment(likeness: Tensor, social: Tensor) -> Tensor:
    return (1 - likeness * social).relu()


@register(
    "dsl",
    family="self-supervised",
    fidelity="checked",
    paper="wang2023denoised",
    needs={"propagation", "links"},
    baseline="lightgcn",
)
class DenoisedSocial(AuxiliaryDefense):
    """Learns from social links only as a side task, and less from users of unlike taste.

    Users' vectors, smoothed once over the links, must tell friends from strangers. For random
    pairs, their social similarity is raised in proportion to a learned likeness of their tastes.
    Lists use the interactions alone. Both losses are means, where the authors' second is a sum.
    """

    class Config(MethodConfig):
        social: float = Field(0.05, ge=0, description="Weight of telling friends from strangers.")
        align: float = Field(0.02, ge=0, description="Weight of the alignment.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        self.links = link_edges(trainer.data).to(trainer.context.device)
        self.likeness = Likeness(trainer.network.config.dim)
        self.adopt(trainer, self.likeness, 0.1)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        links, own, tastes = self.links, graph_network(trainer).users.weight, nodes_of(forward)
        social = (own + hearsay(links, own, links.shares(own.new_ones(len(links))), 1)) / 2
        rows = torch.randint(len(links), (PAIRS,), device=own.device)
        first, second = torch.randint(len(own), (2, PAIRS), device=own.device)
        user, friend, a, b = (
            social.index_select(0, each)
            for each in (links.targets[rows], links.sources[rows], first, second)
        )
        ranking = softplus((user * (a - friend)).sum(dim=1)).mean()
        likeness = self.likeness(*(tastes.index_select(0, each) for each in (first, second)))
        aligned = alignment(likeness, (a * b).sum(dim=1)).mean()
        return losses + self.config.social * ranking + self.config.align * aligned
