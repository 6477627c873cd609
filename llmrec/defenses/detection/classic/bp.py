from typing import NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import expit

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    TOP,
    Classic,
    Directed,
    owners,
)
from llmrec.defenses.detection.features import features, standardised
from llmrec.models.base import Context, Floats, Indices, Seen
from llmrec.registry.declaration import register
from llmrec.threats.brief import Statistics

GROUP = 8
#: The logarithm of the odds that a label gives.
SURE = 30


class Factors(NamedTuple):
    """Each ties one item to a group of the users who gave it the top rating."""

    items: Indices
    #: Padded with -1.
    users: Indices
    #: For each number of spammers in the group: the factor's value if the item is a target.
    values: Floats


def factors(ratings: Seen) -> Factors:
    """An item is likely a target if its mean falls much once the spammers are taken out."""
    top = ratings.data == TOP
    fans, others, sums = (
        np.bincount(ratings.indices, each, ratings.shape[1])
        for each in (top, ~top, ~top * ratings.data)
    )
    kept = np.flatnonzero(top & (others[ratings.indices] > 0))
    kept = kept[np.argsort(ratings.indices[kept], kind="stable")]
    rated = ratings.indices[kept]
    slots = (np.arange(len(kept)) - rated.searchsorted(rated)) % GROUP
    items = rated[slots == 0]
    users = np.full((len(items), GROUP), -1)
    users[(slots == 0).cumsum() - 1, slots] = owners(ratings)[kept]
    sizes = (users >= 0).sum(axis=1)
    left, share = np.maximum(sizes[:, None] - np.arange(GROUP + 1), 0), sizes / fans[items]
    means = ((share * sums[items])[:, None] + TOP * left) / (
        (share * others[items])[:, None] + left
    )
    return Factors(items, users, expit(3 * (means[:, :1] - means - 0.35)))


def propagate(graph: Factors, users: Floats, items: Floats, rounds: int) -> Floats:
    """Damped sum-product, from and to the logarithms of odds. Only counts of spammers matter."""
    there = graph.users >= 0
    to_users, to_items = np.zeros(there.shape), np.zeros(len(there))
    beliefs = users
    for _ in range(rounds):
        targets = items + np.bincount(graph.items, to_items, len(items))
        target = expit(targets[graph.items] - to_items)[:, None]
        chances = (expit(beliefs[graph.users] - to_users) * there).T[..., None]
        counts = [np.eye(1, GROUP + 1).repeat(len(there), axis=0)]
        for chance in chances:
            counts.append((1 - chance) * counts[-1] + chance * np.roll(counts[-1], 1, axis=1))
        hit = (counts.pop() * graph.values).sum(axis=1)
        to_items = (to_items + np.log(hit / (1 - hit))) / 2
        rest = target * graph.values + (1 - target) * (1 - graph.values)
        for slot in reversed(range(GROUP)):
            before, chance = counts[slot][:, : slot + 1], chances[slot]
            odds = (before * rest[:, 1:]).sum(axis=1) / (before * rest[:, :-1]).sum(axis=1)
            to_users[:, slot] = (to_users[:, slot] + np.log(odds)) / 2
            rest = (1 - chance) * rest[:, :-1] + chance * rest[:, 1:]
        beliefs = users + np.bincount(graph.users[there], to_users[there], len(users))
    return beliefs


@register(
    "bp", family="detection", fidelity="reconstructed", paper="zou2013belief", needs={"ratings"}
)
class BeliefPropagation(Classic):
    """Infers spammers and targets together: a target's mean falls when its spammers are removed.

    An item's prior rises with its ratings' variance, and a user's with their WDMA. Labelled users
    are clamped. The structure and constants follow a third party's code; the priors are ours.
    """

    learns = True

    class Config(Directed):
        rounds: int = Field(30, ge=0, le=1000, description="Of passing messages.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        users = standardised(features(data.matrix, ["wdma"]))[:, 0] - 1
        if context.known is not None:
            users = np.where(context.known != 0, SURE * context.known, users)
        items = Statistics.of(data).spreads ** 2 - 1.5
        return propagate(factors(data.matrix), users, items, self.config.rounds)
