import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, softplus

from llmrec.defenses.contrast import GraphContrast, Weight, weight_field
from llmrec.defenses.self_supervised.views import kept
from llmrec.models.network import Pass
from llmrec.models.side.kg_gcn import KnowledgeGraph
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer


def keep_chances(stabilities: Tensor, drop: float) -> Tensor:
    """For each item, the chance that one of its edges stays in a view."""
    low, high = stabilities.exp().aminmax()
    scaled = (
        (stabilities.exp() - low) / (high - low) if high > low else torch.ones_like(stabilities)
    )
    weights = scaled.clamp_min(0.3)
    return ((1 - drop) * weights / weights.mean()).clamp_max(0.95)


@register(
    "kgcl",
    family="self-supervised",
    fidelity="checked",
    paper="yang2022knowledge",
    needs={"knowledge"},
    baseline="kg-gcn",
)
class KnowledgeGuided(GraphContrast):
    """Contrasts two views in which items that stand the loss of triples keep more of their edges.

    Each epoch drops half of the triples twice. An item's stability is the cosine of its two
    vectors, and sets the chance that each of its interactions stays in a view. TransE on the
    triples is a term of the same loss, where the authors alternate.
    """

    class Config(GraphContrast.Config):
        weight: Weight = weight_field(0.003)
        drop: float = Field(0.1, ge=0, lt=1, description="Mean share of the interactions dropped.")
        translation: float = Field(1, ge=0, description="Weight of TransE, against the contrast's.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        dim, count = trainer.network.get_parameter("heed").shape[1:]
        self.moves = nn.Embedding.from_pretrained(torch.zeros(count, dim), freeze=False)
        self.adopt(trainer, self.moves, 0.5)

    @torch.no_grad()
    def renew(self, network: KnowledgeGraph, trainer: Trainer) -> None:
        edges = network.edges
        self.gates = [kept(len(network.gates), 0.5, network.gates) for _ in "ab"]
        stabilities = cosine_similarity(
            network.described(self.gates[0]), network.described(self.gates[1])
        )
        chances = keep_chances(stabilities, self.config.drop)[edges.pairs.sources]
        self.views = [edges.adjacency(edges.weights * chances.bernoulli()) for _ in "ab"]

    def contrast(self, forward: Pass, network: KnowledgeGraph) -> Tensor:
        first, second = map(network.smoothed, map(network.inputs, self.gates), self.views)
        items, relations, true, false = network.some_facts(512)
        moved = items + self.moves(relations)
        excess = (moved - true).square().sum(dim=1) - (moved - false).square().sum(dim=1)
        translation = self.config.translation * softplus(excess).mean()
        return self.between(first, second, forward, network) + translation
