import math

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from llmrec.defenses.contrast import GraphContrast, Weight, weight_field
from llmrec.defenses.self_supervised.views import EdgeScorer
from llmrec.models.gates import relaxed
from llmrec.models.graph import Bipartite
from llmrec.models.lightgcn import LightGCN
from llmrec.models.network import Batch, Pass
from llmrec.models.pairwise import PairwisePass
from llmrec.registry.declaration import register
from llmrec.training.optimizer import RowAdam
from llmrec.training.trainer import Trainer

#: A gate is stretched to this range and then clipped, so that it can be exactly 0 or 1.
LOW, HIGH = -0.45, 1.05


class Generative(nn.Module):
    """A variational autoencoder of the graph, over the network's own nodes."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.moments = nn.Linear(dim, 2 * dim)
        self.decode, self.bias = nn.Parameter(torch.ones(dim)), nn.Parameter(torch.zeros(1))

    def latent(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        change, spread = self.moments(nodes).chunk(2, dim=1)
        return nodes + change, softplus(spread - 3)

    def loss(self, edges: Bipartite, nodes: Tensor, batch: Batch) -> Tensor:
        mean, spread = self.latent(nodes)
        users, items = (mean + spread * torch.randn_like(mean)).split(edges.sizes)
        done = PairwisePass(users * self.decode, items, batch, 0, False)
        true, false = (each + self.bias for each in done.scores())
        divergence = (mean.square() + spread.square() - 2 * spread.log() - 1).mean() / 2
        return (softplus(-true) + softplus(false) + done.losses).mean() + 0.1 * divergence

    def logits(self, edges: Bipartite, nodes: Tensor) -> Tensor:
        users, items = self.latent(nodes)[0].split(edges.sizes)
        return edges.pairs.dots(users * self.decode, items) + self.bias


class Denoising(nn.Module):
    """A hard concrete gate for each edge at each layer."""

    def __init__(self, dim: int, layers: int) -> None:
        super().__init__()
        self.scorers = nn.ModuleList(EdgeScorer(dim, bias=1) for _ in range(layers))

    def gates(
        self, edges: Bipartite, nodes: Tensor, temperature: float | None
    ) -> tuple[list[Tensor], Tensor]:
        """Each layer's gates, drawn unless there is no temperature, and the expected share open."""
        gates, opened = [], nodes.new_zeros(())
        for scorer in self.scorers:
            logits = scorer(edges.pairs, *nodes.split(edges.sizes))
            soft = relaxed(logits, temperature or 1, noisy=temperature is not None)
            gates.append((soft * (HIGH - LOW) + LOW).clamp(0, 1))
            opened = opened + (logits - (temperature or 1) * math.log(-LOW / HIGH)).sigmoid().mean()
        return gates, opened


@register(
    "adagcl",
    family="self-supervised",
    fidelity="reconstructed",
    paper="jiang2023adaptive",
    needs={"propagation"},
    baseline="lightgcn",
)
class AdaptiveContrast(GraphContrast):
    """Contrasts two learned views of the graph: one that is generated, and one that is denoised.

    The first keeps the edges that a variational autoencoder finds likely. The second gates each
    edge at each layer, and is trained to rank well with few gates open. Each view is also held to
    what it was at the epoch's start. To save time the generators step once an epoch and read the
    network's own nodes, and the authors' three steps of the network are one.
    """

    class Config(GraphContrast.Config):
        weight: Weight = weight_field(0.003)
        temperature: float = Field(0.5, gt=0, description="Lower stresses the nearest rivals more.")
        sparsity: float = Field(0.001, ge=0, description="Penalty on the share of open gates.")
        steady: float = Field(
            0.1, ge=0, description="Weight of a view's past, against the other's."
        )

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        assert isinstance(trainer.network, LightGCN)
        dim, layers = trainer.network.config.dim, trainer.network.config.layers
        self.generative, self.denoising = Generative(dim), Denoising(dim, layers)
        self.attach(trainer, both := nn.ModuleList([self.generative, self.denoising]))
        self.optimizer, self.rng = RowAdam(both, 0.01, native=False), trainer.context.rng("adagcl")

    def teach(self, network: LightGCN, batch: Batch, temperature: float) -> None:
        with torch.no_grad():
            edges, vectors, nodes = network.edges, network.inputs(), network.nodes()
        gates, opened = self.denoising.gates(edges, nodes, temperature)
        gated = edges.layered(vectors, [edges.normalized(edges.weights * each) for each in gates])
        users, items = gated.split(edges.sizes)
        ranking = PairwisePass(users, items, batch, 0, False).losses.mean()
        (
            ranking + self.config.sparsity * opened + self.generative.loss(edges, nodes, batch)
        ).backward()
        self.optimizer.step()

    def renew(self, network: LightGCN, trainer: Trainer) -> None:
        self.teach(
            network, next(trainer.samples.epoch(self.rng)), max(0.05, 2 * 0.98**trainer.epoch)
        )
        with torch.no_grad():
            edges, nodes = network.edges, network.nodes()
            self.generated = edges.weights * (self.generative.logits(edges, nodes) >= 0)
            gates = self.denoising.gates(edges, nodes, None)[0]
            self._first = edges.adjacency(self.generated)
            self._second = [edges.normalized(edges.weights * each) for each in gates]
            self._past = self.encoded(network)

    def encoded(self, network: LightGCN) -> tuple[Tensor, Tensor]:
        vectors = network.inputs()
        return network.smoothed(vectors, self._first), network.edges.layered(vectors, self._second)

    def contrast(self, forward: Pass, network: LightGCN) -> Tensor:
        first, second = views = self.encoded(network)
        which = int(self.rng.integers(2))
        held = self.between(views[which], self._past[which], forward, network)
        return self.between(first, second, forward, network) + 2 * self.config.steady * held
