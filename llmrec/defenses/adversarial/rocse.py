import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from llmrec.defenses.contrast import GraphContrast, Weight, graph_network, weight_field
from llmrec.defenses.reliability import EdgeJudge, reliabilities
from llmrec.models.graph import Bipartite
from llmrec.models.lightgcn import LightGCN
from llmrec.models.network import Pass
from llmrec.registry.declaration import register
from llmrec.training.trainer import Epochs, Trainer


def borrowed_noise(vectors: Tensor, sizes: list[int]) -> Tensor:
    """For each node, the direction of a random node of its own kind."""
    parts = vectors.detach().split(sizes)
    return normalize(torch.cat([each[torch.randperm(len(each))] for each in parts]))


@register(
    "rocse",
    family="adversarial",
    fidelity="reconstructed",
    paper="ye2023towards",
    needs={"propagation"},
    baseline="lightgcn",
)
class StructureAndEmbedding(GraphContrast, EdgeJudge):
    """Weighs each edge by how reliable it looks, and contrasts two noisy views of the nodes.

    An edge's weight is (1 + cosine) / 2 of its ends after one layer, renewed each epoch, and it is
    cut at or below `cut`. In a view, each layer adds the direction of another node, so that the
    noise looks like the data. The formulas are ours, from the paper's outline.
    """

    class Config(GraphContrast.Config):
        weight: Weight = weight_field(0.003)
        cut: float = Field(
            0.5, ge=0, lt=1, description="Edges this unreliable are cut. 0: no edit."
        )
        eps: float = Field(0.1, ge=0, description="Length of the noise after each layer.")
        warmup: Epochs = Field(5, description="Epochs on the whole graph first.")

    config: Config

    @torch.no_grad()
    def transform_graph(self, graph: Tensor, trainer: Trainer) -> Tensor:
        if not self.config.cut or trainer.epoch < trainer.span(self.config.warmup, 5):
            return graph
        weights = reliabilities(Bipartite(graph), graph_network(trainer).inputs(), self.config.cut)
        values = graph.values() * weights
        return torch.sparse_coo_tensor(
            graph.indices(), values, graph.shape, is_coalesced=True, check_invariants=False
        )

    def view(self, network: LightGCN) -> Tensor:
        edges, total = network.edges, (vectors := network.inputs())
        weights = edges.normalized(edges.weights)
        for _ in range(network.config.layers):
            vectors = edges.both.spread(vectors, weights)
            vectors = vectors.add(borrowed_noise(vectors, edges.sizes), alpha=self.config.eps)
            total = total + vectors
        return total

    def contrast(self, forward: Pass, network: LightGCN) -> Tensor:
        return self.between(self.view(network), self.view(network), forward, network)
