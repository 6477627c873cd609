from functools import partial

import numpy as np
from pydantic import Field

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    like,
    outlying,
)
from llmrec.defenses.detection.classic.embedding import Vectors, triples
from llmrec.defenses.detection.classic.fap import transitions
from llmrec.defenses.detection.classic.supervised import Supervised, on_graph
from llmrec.models.base import Context, Floats, Seen
from llmrec.registry.declaration import MethodConfig, register


@register("prd", family="detection", fidelity="reconstructed", paper="liu2020inferior")
class PairwiseRanking(Supervised):
    """Learns vectors with which spammers outrank genuine users on the spammers' own items.

    It needs no features. Each sample has one user of each class, so imbalance does not matter.
    A user's vector is the mean of the labelled users who share their items, and the scores are then
    spread over the graph. Only the paper's abstract was at hand, so every step is our choice.
    """

    class Config(MethodConfig):
        dim: int = Field(32, ge=1, le=1024, description="Length of the vectors.")
        epochs: int = Field(100, ge=1, description="Steps of Adam, each on a fresh sample.")
        rounds: int = Field(10, ge=0, le=1000, description="Of label propagation.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        return outlying(
            on_graph(data, context, lambda log: partial(self.spam, log.matrix, context.rng("prd")))
        )

    def spam(self, seen: Seen, rng: np.random.Generator, signs: Floats) -> Floats:
        seen, labelled = like(seen, np.ones(seen.nnz)), signs != 0
        vectors = Vectors(self.config.dim, rng, users=seen.shape[0], items=seen.shape[1])
        draw = triples(seen, signs, rng, co_rated=False)
        vectors.descend(lambda: vectors.rank(draw(), 0.01), self.config.epochs)
        own = vectors["users"] - vectors["users"][signs < 0].mean(axis=0)
        overlaps = np.maximum(seen @ (seen.T @ labelled), 1)
        borrowed = seen @ (seen.T @ (own * labelled[:, None])) / overlaps[:, None]
        to_items, to_users = transitions(seen)
        first = (borrowed * (to_items @ vectors["items"])).sum(axis=1)
        scores = first = (first - first.min()) / (np.ptp(first) or 1)
        for _ in range(self.config.rounds):
            scores = (first + to_items @ (to_users @ np.where(labelled, signs > 0, scores))) / 2
        return np.asarray(scores)
