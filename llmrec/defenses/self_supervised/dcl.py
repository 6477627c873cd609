import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.contrast import (
    GraphContrast,
    Weight,
    anchors,
    nce,
    weight_field,
)
from llmrec.defenses.self_supervised.views import edge_dropout
from llmrec.models.lightgcn import LightGCN
from llmrec.models.network import Pass
from llmrec.models.pairwise import PairwisePass
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer

#: The correction leaves at least this share of the negatives' weight.
FLOOR = 0.1


def debiased(positive: Tensor, negatives: Tensor, prior: float) -> Tensor:
    """The sampled softmax loss, less what positives among the negatives would add."""
    ratio = (negatives - positive[:, None]).clamp_max(30).exp().mean(dim=1)
    truly = ((ratio - prior) / (1 - prior)).maximum(FLOOR * ratio)
    return (negatives.shape[1] * truly).log1p()


@register(
    "dcl",
    family="self-supervised",
    fidelity="reconstructed",
    paper="liu2021contrastive",
    needs={"propagation"},
    baseline="lightgcn",
)
class DebiasedContrast(GraphContrast):
    """Ranks by a contrastive loss that allows for false negatives, and contrasts users' graphs.

    BPR becomes a softmax over the negatives of several samples, of which the share `prior` is taken
    to be liked. Each user must also agree with themselves across two copies of the graph with edges
    dropped. The formulas are ours, from the paper's outline. Scores stay dot products.
    """

    class Config(GraphContrast.Config):
        weight: Weight = weight_field(0.003)
        prior: float = Field(0.005, ge=0, lt=1, description="Chance that a negative is liked.")
        drop: float = Field(0.1, ge=0, lt=1, description="Share of the edges dropped in a copy.")
        negatives: int = Field(8, ge=1, description="Samples that share their negatives.")

    config: Config

    def renew(self, network: LightGCN, trainer: Trainer) -> None:
        edges = network.edges
        self.views = [edges.adjacency(edge_dropout(edges, self.config.drop)) for _ in "ab"]

    def contrast(self, forward: Pass, network: LightGCN) -> Tensor:
        users, vectors = anchors(forward.batch, 0)[0], network.inputs()
        first, second = (
            network.smoothed(vectors, each).index_select(0, users) for each in self.views
        )
        return nce(first, second, self.config.temperature)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        assert isinstance(forward, PairwisePass)
        (users, items), batch, count = forward.vectors, forward.batch, self.config.negatives
        rows = torch.arange(len(losses) + -len(losses) % count, device=losses.device) % len(losses)
        own, others = (
            table.index_select(0, index[rows]).unflatten(0, (-1, count))
            for table, index in ((users, batch.users), (items, batch.negatives))
        )
        rivals = (own @ others.mT).flatten(0, 1)[: len(losses)]
        ranking = debiased(forward.scores()[0], rivals, self.config.prior)
        return super().wrap_loss(losses - forward.losses + ranking, forward, trainer)
