"""Contrastive losses, and the base of the defences that add one to a graph network."""

from abc import ABC, abstractmethod
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.models.lightgcn import LightGCN
from llmrec.models.network import Batch, Pass
from llmrec.models.pairwise import PairwisePass
from llmrec.registry.declaration import MethodConfig, Search
from llmrec.training.trainer import Trainer

#: A step contrasts the users and the items of at most this many samples.
ANCHORS = 384
Weight = Annotated[float, Search(0.001, 0.3)]


def weight_field(default: float) -> Any:
    return Field(default, ge=0, description="Weight of the contrastive loss.")


def nce(anchors: Tensor, candidates: Tensor, temperature: float) -> Tensor:
    """The mean loss of picking, by cosine, candidate n for anchor n. Further ones only distract."""
    logits = (normalize(anchors) / temperature) @ normalize(candidates).T
    return cross_entropy(logits, torch.arange(len(anchors), device=logits.device))


def twin_nce(both: Tensor, temperature: float, alike: Tensor | None = None) -> Tensor:
    """Each of n vectors, and then their n twins, picks its twin from the others by dot product.

    Where ``alike[a, b]``, neither of b's vectors counts against a's.
    """
    count = len(both) // 2
    twins = torch.arange(2 * count, device=both.device).roll(count)
    barred = (twins[:, None] == twins) if alike is None else alike.tile(2, 2)
    barred[twins.roll(count), twins] = False
    return cross_entropy((both @ both.T / temperature).masked_fill(barred, -1e9), twins)


def anchors(batch: Batch, n_users: int) -> tuple[Tensor, Tensor]:
    """Some of the batch's users and of its positives, as nodes, each once."""
    return batch.users[:ANCHORS].unique(), batch.positives[:ANCHORS].unique() + n_users


def nodes_of(forward: Pass) -> Tensor:
    """The vectors of all users and items that a graph network's pass was scored with."""
    assert isinstance(forward, PairwisePass)
    return torch.cat(forward.vectors)


def graph_network(trainer: Trainer) -> LightGCN:
    assert isinstance(trainer.network, LightGCN)
    return trainer.network


class GraphContrast(AuxiliaryDefense, ABC):
    """Adds weight * ``contrast`` to the loss."""

    class Config(MethodConfig):
        weight: Weight = weight_field(0.02)
        temperature: float = Field(0.2, gt=0, description="Lower stresses the nearest rivals more.")

    config: Config

    @abstractmethod
    def contrast(self, forward: Pass, network: Any) -> Tensor: ...

    def renew(self, network: Any, trainer: Trainer) -> None:
        """Draw the coming epoch's views."""

    def transform_graph(self, graph: Tensor, trainer: Trainer) -> Tensor:
        if self.config.weight:
            self.renew(trainer.network, trainer)
        return graph

    def between(self, first: Tensor, second: Tensor, forward: Pass, network: LightGCN) -> Tensor:
        """NCE between two views of all nodes: among the batch's users, plus among its items."""
        users, items = (
            nce(first.index_select(0, own), second.index_select(0, own), self.config.temperature)
            for own in anchors(forward.batch, network.graph.shape[0])
        )
        return users + items

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        if not self.config.weight:
            return losses
        return losses + self.config.weight * self.contrast(forward, graph_network(trainer))
