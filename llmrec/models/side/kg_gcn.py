import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from llmrec.data import Dataset
from llmrec.data.knowledge import item_facts
from llmrec.models.graph import Edges
from llmrec.models.lightgcn import LightGCN
from llmrec.models.network import Batch
from llmrec.models.pairwise import PairwisePass
from llmrec.models.tables import Table
from llmrec.registry.declaration import register


@register(
    "kg-gcn",
    family="knowledge",
    fidelity="reconstructed",
    paper="yang2022knowledge",
    needs={"triples"},
)
class KnowledgeGraph(LightGCN):
    """LightGCN in which an item's input also has the entities that it is linked to.

    They are weighed by relation attention: a softmax, over the item's triples, of a linear function
    of the item and the entity that each relation has for itself. Only triples with an item at one
    end are read, and only entities that join two or more items.
    """

    offers = LightGCN.offers - {"triple-vectors"} | {"knowledge"}

    class Config(LightGCN.Config):
        entities: int = Field(2000, ge=1, description="The most entities, the commonest.")

    config: Config
    relations: Tensor
    #: For each triple, how far it is let through.
    gates: Tensor

    def check(self, data: Dataset) -> None:
        item_facts(data, self.config.entities)

    def build(self, data: Dataset) -> None:
        super().build(data)
        items, relations, entities = torch.from_numpy(item_facts(data, self.config.entities))
        self.facts = Edges(items, entities, (data.n_items, int(entities.max()) + 1))
        self.entities = Table(self.facts.shape[1], self.config.dim, deviation=0.01)
        self.heed = nn.Parameter(torch.zeros(2, self.config.dim, int(relations.max()) + 1))
        self.register_buffer("relations", relations, persistent=False)
        self.register_buffer("gates", torch.ones(len(items)))

    def described(self, gates: Tensor) -> Tensor:
        """Every item's vector, given a gate for each triple."""
        facts, items, entities = self.facts, self.items.weight, self.entities.weight
        head, tail = (
            (vectors @ weights).flatten().index_select(0, index * weights.shape[1] + self.relations)
            for vectors, weights, index in zip(
                (items, entities), self.heed, (facts.targets, facts.sources), strict=True
            )
        )
        return items + facts.spread(entities, facts.softmax(leaky_relu(head + tail, 0.2), gates))

    def inputs(self, gates: Tensor | None = None) -> Tensor:
        return torch.cat(
            [self.users.weight, self.described(self.gates if gates is None else gates)]
        )

    def forward(self, batch: Batch) -> PairwisePass:
        done = super().forward(batch)
        done.penalty += self.entities.weight.square().sum(dim=1).mean() * self.config.l2
        return done

    def some_facts(self, count: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Random triples: their items' vectors, their relations, and true and random entities'."""
        rows, false = (torch.randint(n, (count,)) for n in (len(self.facts), self.facts.shape[1]))
        entities, items = self.entities.weight, self.items.weight[self.facts.targets[rows]]
        return items, self.relations[rows], entities[self.facts.sources[rows]], entities[false]
