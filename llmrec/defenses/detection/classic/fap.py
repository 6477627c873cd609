import numpy as np
from pydantic import Field
from sklearn.preprocessing import normalize

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Classic,
    highest,
    like,
    owners,
)
from llmrec.defenses.detection.classic.targets import (
    Mask,
)
from llmrec.defenses.detection.fraudsters import line_up
from llmrec.models.base import Context, Floats, Seen
from llmrec.registry.declaration import MethodConfig, register


def polished(ratings: Seen) -> Seen:
    """An edge weighs more if its rating is far from the means, and less if its ends are busy."""
    users, items, values = owners(ratings), ratings.indices, ratings.data
    means = [np.bincount(each, values)[each] / np.bincount(each)[each] for each in (users, items)]
    weights = 1 + sum(abs(values - mean) / mean for mean in (*means, values.mean()))
    return like(
        ratings, weights / np.bincount(users, weights)[users] / np.bincount(items, weights)[items]
    )


def transitions(weights: Seen) -> tuple[Seen, Seen]:
    """Users by items, and items by users, with rows that sum to 1."""
    return normalize(weights, "l1"), normalize(weights.T.tocsr(), "l1")


def spread(ratings: Seen, seeds: Mask, rounds: int) -> Floats:
    to_items, to_users = transitions(polished(ratings))
    scores: Floats = np.zeros(len(seeds))
    for _ in range(rounds):
        scores = to_items @ (to_users @ np.where(seeds, 1, scores))
    return scores


@register("fap", family="detection", fidelity="checked", paper="zhang2015sheep")
class FraudulentActionPropagation(Classic):
    """Spreads suspicion from known spammers to their items, and on to those items' other users.

    The seeds are the labelled fakes. Without any, they are fakes that it stages, which the paper
    does not do. It stops early, since at convergence everyone who is connected scores 1.
    """

    learns = True

    class Config(MethodConfig):
        rounds: int = Field(10, ge=1, le=10_000, description="Of propagation.")
        share: float = Field(0.05, gt=0, lt=1, description="Of the users, flagged in any log.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        if context.known is not None and (context.known > 0).any():
            ratings, seeds = data.matrix, context.known > 0
        else:
            lineup = line_up(data, context, 0.02)
            ratings, seeds = lineup.everyone.matrix, lineup.known
        return highest(
            spread(ratings, seeds, self.config.rounds)[: data.n_users], self.config.share
        )
