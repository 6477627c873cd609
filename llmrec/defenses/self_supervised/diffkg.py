import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import mse_loss

from llmrec.defenses.contrast import GraphContrast, Weight, nodes_of, weight_field
from llmrec.defenses.ranks import rank_within
from llmrec.defenses.self_supervised.diffusion import Diffusion
from llmrec.models.base import Indices
from llmrec.models.network import Pass
from llmrec.models.side.kg_gcn import KnowledgeGraph
from llmrec.registry.declaration import register
from llmrec.training.optimizer import RowAdam
from llmrec.training.trainer import Trainer

#: Entities whose rows are dense at a time.
ROWS = 256


@register(
    "diffkg",
    family="self-supervised",
    fidelity="reconstructed",
    paper="jiang2024diffkg",
    needs={"knowledge"},
    baseline="kg-gcn",
)
class KnowledgeDiffusion(GraphContrast):
    """Keeps the triples that a diffusion model rebuilds best, and contrasts them with all triples.

    The diffusion learns each entity's row of items, and also that the users of those items should
    add up to the entity's vector. Every few epochs each item keeps its best share of triples, which
    the lists then use. The authors keep each entity's single best link, and thin those at random.
    """

    class Config(GraphContrast.Config):
        weight: Weight = weight_field(0.003)
        keep: float = Field(0.6, gt=0, le=1, description="Share of an item's triples that stay.")
        collaborative: float = Field(0.5, ge=0, le=1, description="Share of the users' loss.")
        interval: int = Field(10, ge=1, description="Epochs between two rebuildings.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        assert isinstance(trainer.network, KnowledgeGraph)
        facts = trainer.network.facts
        self._ends = facts.sources.numpy(force=True), facts.targets.numpy(force=True)
        self._rows = csr_array((np.ones(len(facts), np.bool_), self._ends), facts.shape[::-1])
        self.diffusion = Diffusion(facts.shape[0], 32, steps=5, low=1e-5, high=2e-3)
        self.attach(trainer, self.diffusion)
        self.optimizer = RowAdam(self.diffusion, 0.01, native=False)

    def rows(self, entities: Indices | slice, like: Tensor) -> Tensor:
        return torch.from_numpy(self._rows[entities].toarray()).to(like)

    def loss(self, network: KnowledgeGraph, entities: Indices) -> Tensor:
        pairs, users = network.edges.pairs, network.users.weight.detach()
        guess, error = self.diffusion(rows := self.rows(entities, users))
        audiences = pairs.spread(
            users, network.edges.normalized(network.edges.weights)[: len(pairs)], True
        )
        means = guess @ audiences / rows.sum(dim=1, keepdim=True)
        tie = mse_loss(means, network.entities.weight.detach()[entities]) * users.shape[1]
        return torch.lerp(error, tie, self.config.collaborative)

    @torch.no_grad()
    def rebuild(self, network: KnowledgeGraph) -> None:
        (entities, items), scores = self._ends, np.zeros(len(network.gates))
        self.diffusion.eval()
        for start in range(0, self._rows.shape[0], ROWS):
            rebuilt = self.diffusion.reverse(self.rows(slice(start, start + ROWS), network.gates))
            own = entities // ROWS == start // ROWS
            scores[own] = rebuilt.numpy(force=True)[entities[own] - start, items[own]]
        self.diffusion.train()
        best = rank_within(items, -scores) < self.config.keep * np.bincount(items)[items]
        network.gates = torch.from_numpy(best).to(network.gates)

    def transform_graph(self, graph: Tensor, trainer: Trainer) -> Tensor:
        assert isinstance(trainer.network, KnowledgeGraph)
        entities = torch.randperm(self._rows.shape[0])[:ROWS].numpy()
        self.loss(trainer.network, entities).backward()
        self.optimizer.step()
        if trainer.epoch % self.config.interval == self.config.interval // 2:
            self.rebuild(trainer.network)
        return graph

    def contrast(self, forward: Pass, network: KnowledgeGraph) -> Tensor:
        whole = network.smoothed(network.inputs(torch.ones_like(network.gates)))
        return self.between(nodes_of(forward), whole, forward, network)
