import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import pad

from llmrec.data import Dataset
from llmrec.data.links import link_matrix
from llmrec.errors import IncompatibleError
from llmrec.models.graph import Edges
from llmrec.models.lightgcn import LightGCN
from llmrec.registry.declaration import register


def link_edges(data: Dataset) -> Edges:
    """From each followed user to their followers."""
    followers, followed = torch.from_numpy(np.stack(link_matrix(data).nonzero())).long()
    if not len(followers):
        raise IncompatibleError(
            f"No social link of {data.name} joins two of its users. Check the links' ids."
        )
    return Edges(followers, followed, (data.n_users, data.n_users))


def hearsay(links: Edges, vectors: Tensor, shares: Tensor, hops: int) -> Tensor:
    """For each user, the mean over 1, ... ``hops`` rounds of averaging those whom they follow."""
    rounds = [vectors := links.spread(vectors, shares) for _ in range(hops)]
    return torch.stack(rounds).mean(dim=0)


@register(
    "social-gcn", family="social", fidelity="reconstructed", paper="wu2019neural", needs={"links"}
)
class SocialGraph(LightGCN):
    """LightGCN in which a user also gets the mean vector of those whom they follow.

    It is the diffusion of influence in DiffNet, without that model's weights and activations.
    """

    offers = LightGCN.offers - {"triple-vectors"} | {"social"}

    class Config(LightGCN.Config):
        hops: int = Field(2, ge=1, le=10, description="Rounds of averaging over the links.")
        influence: float = Field(0.5, ge=0, description="Weight of the friends' vector.")

    config: Config
    #: For each link, how far it is let through.
    gates: Tensor

    def check(self, data: Dataset) -> None:
        link_edges(data)

    def build(self, data: Dataset) -> None:
        super().build(data)
        self.links = link_edges(data)
        self.register_buffer("gates", torch.ones(len(self.links)))

    def heard(self, nodes: Tensor) -> Tensor:
        """What each user hears, from the nodes of the interaction graph."""
        users = nodes[: self.links.shape[0]]
        return hearsay(self.links, users, self.links.shares(self.gates), self.config.hops)

    def influenced(self, nodes: Tensor, heard: Tensor) -> Tensor:
        return nodes.add(
            pad(heard, (0, 0, 0, len(nodes) - len(heard))), alpha=self.config.influence
        )

    def nodes(self) -> Tensor:
        return self.influenced(plain := super().nodes(), self.heard(plain))
