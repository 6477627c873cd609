import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from llmrec.defenses.contrast import GraphContrast, Weight, anchors, nce, nodes_of, weight_field
from llmrec.defenses.self_supervised.views import EdgeScorer, kept
from llmrec.models.gates import relaxed
from llmrec.models.network import Pass
from llmrec.models.side.kg_gcn import KnowledgeGraph
from llmrec.models.tables import Table
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer


class Adaptive(nn.Module):
    """A node has three parts: from the whole graph, from the gated one, and from its triples."""

    def __init__(self, network: KnowledgeGraph, drop: float) -> None:
        super().__init__()
        dim, relations, self.drop = network.config.dim, network.heed.shape[2], drop
        self.of_pairs, self.of_facts = EdgeScorer(dim, bias=1), EdgeScorer(dim, bias=1)
        self.trust, self.forms = nn.Parameter(torch.zeros(relations)), nn.Embedding(relations, dim)
        self.users = Table(len(network.users.weight), dim, deviation=0.01)
        self.heads = nn.ModuleList(nn.Sequential(nn.Linear(dim, dim), nn.Tanh()) for _ in "ab")

    def gated(self, logits: Tensor, training: bool) -> Tensor:
        gates = relaxed(logits, 0.5, noisy=training)
        return gates * kept(len(gates), self.drop, gates) if training else gates

    def forward(self, network: KnowledgeGraph) -> Tensor:
        edges, users, items = network.edges, network.users.weight, network.items.weight
        vectors, training = torch.cat([users, items]), network.training
        weights = edges.weights * self.gated(self.of_pairs(edges.pairs, users, items), training)
        logits = self.of_facts(network.facts, items, network.entities.weight)
        known = network.described(self.gated(logits + self.trust[network.relations], training))
        gated = edges.layered(vectors, [edges.normalized(weights)] * network.config.layers)
        whole = network.smoothed(torch.cat([users, known]))
        return torch.cat(
            [whole, 0.5 * gated, 0.5 * torch.cat([0.1 * self.users.weight, known])], dim=1
        )


@register(
    "kacl",
    family="self-supervised",
    fidelity="reconstructed",
    paper="wang2023knowledge",
    needs={"knowledge"},
    baseline="kg-gcn",
)
class KnowledgeAdaptive(GraphContrast):
    """Learns which interactions and triples to keep, by making the two graphs agree on each item.

    Both graphs get a learned gate on every edge. An item's vector from one is contrasted with its
    vector from the other, and a bilinear loss tells true triples from false. Scores use both, and
    also the baseline's vectors with the triples gated. LightGCN's layers stand in for the paper's
    graph attention, and each relation's bilinear form is diagonal.
    """

    class Config(GraphContrast.Config):
        weight: Weight = weight_field(0.03)
        temperature: float = Field(0.7, gt=0, description="Lower stresses the nearest rivals more.")
        drop: float = Field(0.2, ge=0, lt=1, description="Share of edges dropped before the gates.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        assert isinstance(trainer.network, KnowledgeGraph)
        self.encoder = Adaptive(trainer.network, self.config.drop)
        self.adopt(trainer, self.encoder, 0.25)
        trainer.network.encode_with("kacl", self.encoder)

    def agreement(self, gated: Tensor, known: Tensor) -> Tensor:
        first, second = (
            head(x) for head, x in zip(self.encoder.heads, (gated, known), strict=True)
        )
        temperature = self.config.temperature
        return (nce(first, second, temperature) + nce(second, first, temperature)) / 2

    def contrast(self, forward: Pass, network: KnowledgeGraph) -> Tensor:
        own = anchors(forward.batch, network.edges.sizes[0])[1]
        _, gated, known = nodes_of(forward).index_select(0, own).chunk(3, dim=1)
        items, relations, true, false = network.some_facts(512)
        excess = (items * self.encoder.forms(relations) * (true - false)).sum(dim=1)
        return self.agreement(gated, known) + softplus(excess).mean()
