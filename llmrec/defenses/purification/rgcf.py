import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.contrast import GraphContrast, Weight, graph_network, nodes_of, weight_field
from llmrec.defenses.reliability import EdgeJudge, reliabilities
from llmrec.models.graph import Bipartite
from llmrec.models.lightgcn import LightGCN
from llmrec.models.network import Pass
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer


@register(
    "rgcf",
    family="purification",
    fidelity="checked",
    paper="tian2022learning",
    needs={"propagation"},
    baseline="lightgcn",
)
class ReliableGraph(GraphContrast, EdgeJudge):
    """Learns through each edge's reliability, and keeps diverse by contrast with an enlarged graph.

    At every step an edge weighs (1 + cosine) / 2 of its ends after one layer, or nothing below
    `cut`, and the loss's gradient passes through that weight. Each epoch, the likeliest tenth of
    some random pairs are added to make the second graph, which is never used to predict. Layers
    keep LightGCN's symmetric scaling and start from the learned vectors, unlike the authors' code.
    """

    class Config(GraphContrast.Config):
        weight: Weight = weight_field(0.001)
        cut: float = Field(0.02, ge=0, lt=1, description="Edges less reliable than this are cut.")
        added: float = Field(0.1, ge=0, le=1, description="Edges added, as a share of the graph's.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        graph_network(trainer).encode_with("rgcf", self.denoised)

    def denoised(self, network: LightGCN) -> Tensor:
        edges, vectors = network.edges, network.inputs()
        weights = edges.weights * reliabilities(edges, vectors, self.config.cut)
        return edges.layered(vectors, [edges.normalized(weights)] * network.config.layers)

    @torch.no_grad()
    def renew(self, network: LightGCN, trainer: Trainer) -> None:
        edges, vectors, count = network.edges, network.inputs(), len(network.edges.weights)
        weights = edges.weights * reliabilities(edges, vectors, self.config.cut)
        users, items = edges.hop(vectors).split(edges.sizes)
        added = int(self.config.added * count)
        drawn = torch.stack([torch.randint(n, (10 * added,)) for n in edges.sizes]).to(users.device)
        likeliest = drawn[:, (users[drawn[0]] * items[drawn[1]]).sum(dim=1).topk(added).indices]
        pairs = torch.cat([network.graph.indices(), likeliest], dim=1)
        values = torch.cat([weights, weights.median().expand(added)])
        self.diverse = Bipartite(
            torch.sparse_coo_tensor(pairs, values, edges.sizes, check_invariants=True)
        )
        self._adjacency = self.diverse.adjacency(self.diverse.weights)

    def contrast(self, forward: Pass, network: LightGCN) -> Tensor:
        diverse = network.smoothed(network.inputs(), self._adjacency)
        return self.between(nodes_of(forward), diverse, forward, network)
