"""How far an edge of the user-item graph agrees with the edges around it."""

import torch
from torch import Tensor

from llmrec.defenses.contrast import graph_network
from llmrec.defenses.judges import Doubts, EventJudge
from llmrec.models.graph import Bipartite, user_item_graph
from llmrec.training.trainer import Trainer


def reliabilities(edges: Bipartite, vectors: Tensor, cut: float) -> Tensor:
    """For each pair, (1 + cosine) / 2 of its ends after one layer; 0 if at most ``cut``."""
    agreement = edges.agreement(edges.hop(vectors))
    return agreement * (agreement > cut)


class EdgeJudge(EventJudge):
    """It flags the pairs whose ends point away from each other."""

    @torch.no_grad()
    def doubts(self, trainer: Trainer) -> Doubts:
        edges = Bipartite(user_item_graph(trainer.data).to(trainer.context.device))
        scores = 1 - reliabilities(edges, graph_network(trainer).inputs(), 0).numpy(force=True)
        return scores, scores > 0.5
