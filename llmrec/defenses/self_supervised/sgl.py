from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.contrast import GraphContrast, Weight, anchors, nce, weight_field
from llmrec.defenses.self_supervised.views import edge_dropout, node_dropout
from llmrec.models.lightgcn import LightGCN
from llmrec.models.network import Pass
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer

#: The most nodes from outside the batch that an anchor is told from.
OTHERS = 512


@register(
    "sgl",
    family="self-supervised",
    fidelity="checked",
    paper="wu2021self",
    needs={"propagation"},
    baseline="lightgcn",
)
class SelfSupervisedGraph(GraphContrast):
    """Makes each node agree with itself across two randomly thinned copies of the graph.

    The copies are drawn each epoch, by dropping edges, nodes, or other edges at each layer. The
    ranking loss and the lists use the whole graph. A node is told from some of its batch and from
    a random sample of the rest, where the authors use all nodes, and the loss is a mean.
    """

    class Config(GraphContrast.Config):
        weight: Weight = weight_field(0.003)
        drop: float = Field(0.1, ge=0, lt=1, description="Share of the edges or nodes dropped.")
        view: Literal["edges", "nodes", "walk"] = Field("edges", description="What is dropped.")

    config: Config

    def renew(self, network: LightGCN, trainer: Trainer) -> None:
        edges, layers, kind = network.edges, network.config.layers, self.config.view
        thin = node_dropout if kind == "nodes" else edge_dropout
        draws = layers if kind == "walk" else 1
        self.views = [
            [edges.normalized(thin(edges, self.config.drop)) for _ in range(draws)] for _ in "ab"
        ]
        self._matrices = [edges.both.matrix(view[0]) for view in self.views if view]

    def encoded(self, network: LightGCN) -> list[Tensor]:
        vectors = network.inputs()
        if self.config.view == "walk":
            return [network.edges.layered(vectors, view) for view in self.views]
        return [network.smoothed(vectors, each) for each in self._matrices]

    def contrast(self, forward: Pass, network: LightGCN) -> Tensor:
        (first, second), sizes, terms = self.encoded(network), network.edges.sizes, []
        for own, start, size in zip(
            anchors(forward.batch, sizes[0]), (0, sizes[0]), sizes, strict=True
        ):
            others = (torch.randperm(size)[:OTHERS] + start).to(own)
            rivals = second.index_select(0, torch.cat([own, others[~torch.isin(others, own)]]))
            terms.append(nce(first.index_select(0, own), rivals, self.config.temperature))
        return terms[0] + terms[1]
