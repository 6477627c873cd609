import math
from functools import partial

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from llmrec.core import Sampler
from llmrec.defenses.contrast import graph_network
from llmrec.defenses.refinement import Refinement
from llmrec.models.gates import arm_slope
from llmrec.models.graph import Bipartite
from llmrec.models.lightgcn import LightGCN
from llmrec.models.network import Batch, Pass
from llmrec.models.pairwise import PairwisePass
from llmrec.registry.declaration import register
from llmrec.seeds import draw_seed
from llmrec.training.trainer import Trainer


class Flips:
    """One distribution of flips for the whole graph: of its edges, and of as many missing ones."""

    def __init__(self, trainer: Trainer, share: float, rng: np.random.Generator) -> None:
        data, graph = trainer.data, trainer.network.graph
        users = np.repeat(np.arange(data.n_users), data.lengths * (data.lengths < data.n_items))
        items = Sampler(data.matrix).negatives(users, seed=draw_seed(rng))
        missing = torch.from_numpy(np.stack([users, items])), torch.zeros(len(users)), graph.shape
        self.edges = Bipartite(
            graph + torch.sparse_coo_tensor(*missing, check_invariants=True).to(graph.device)
        )
        self.budget = share * data.matrix.nnz
        chance = self.budget / len(self.edges.weights)
        self.logits = torch.full_like(self.edges.weights, math.log(chance / (1 - chance)))

    def draw(self) -> Tensor:
        return torch.rand_like(self.logits) < self.logits.sigmoid()

    def losses(self, network: LightGCN, batch: Batch, flipped: Tensor) -> Tensor:
        weights = self.edges.weights
        adjacency = self.edges.adjacency(torch.where(flipped, 1.0 * (weights == 0), weights))
        users, items = network.smoothed(network.inputs(), adjacency).split(self.edges.sizes)
        return PairwisePass(users, items, batch, 0, network.native).losses

    def nearby_losses(self, network: LightGCN, batch: Batch, flipped: Tensor) -> Tensor:
        """For each candidate, the loss of the samples that hold one of its ends."""
        losses, pairs = self.losses(network, batch, flipped), self.edges.pairs
        users = torch.bincount(batch.users, losses, pairs.shape[0])
        items = torch.bincount(torch.cat(batch[1:3]), losses.tile(2), pairs.shape[1])
        return users.take(pairs.targets) + items.take(pairs.sources)

    def ascend(self, network: LightGCN, batch: Batch, rate: float) -> None:
        slope = arm_slope(self.logits, partial(self.nearby_losses, network, batch))
        slope /= slope.square().mean().sqrt().clamp_min(1e-12)
        self.logits += rate * slope.clamp(-3, 3)
        for _ in range(3):
            self.logits -= (self.logits.sigmoid().sum() / self.budget).log().clamp_min(0)


@register(
    "advgraph",
    family="adversarial",
    fidelity="reconstructed",
    paper="chen2022adversarial",
    needs={"propagation"},
    baseline="lightgcn",
)
class AdversarialGraph(Refinement):
    """Also trains on a graph in which the most harmful edges are added or removed.

    Every edge, and as many missing ones, has a chance of being flipped, which all batches share.
    Once an epoch those chances climb the loss by the ARM estimator, and are lowered to the budget.
    One number for the whole batch would be nearly all noise, so a flip is credited only with the
    losses at its two ends. The formulas are ours, from the paper's abstract.
    """

    usual = 25

    class Config(Refinement.Config):
        budget: float = Field(0.05, ge=0, le=0.5, description="Flips, as a share of the edges.")
        weight: float = Field(1, ge=0, description="Weight of the loss on the flipped graph.")
        rate: float = Field(0.3, ge=0, description="Typical step of a flip's logit.")

    config: Config

    def acts(self) -> bool:
        return bool(self.config.budget and self.config.weight)

    def carry_on(self, trainer: Trainer, epochs: int) -> float:
        self.flips = Flips(trainer, self.config.budget, self.rng)
        return trainer.converge(epochs)

    def end_epoch(self, trainer: Trainer) -> None:
        self.flips.ascend(graph_network(trainer), self.batch, self.config.rate)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        self.batch, weight = forward.batch, self.config.weight
        flipped = self.flips.losses(graph_network(trainer), forward.batch, self.flips.draw())
        return (losses + weight * flipped) / (1 + weight)
