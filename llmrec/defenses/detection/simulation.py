"""Labelled examples for supervised detectors, from attacks that they stage themselves."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from llmrec.data import Dataset
from llmrec.models.base import Context, Floats
from llmrec.seeds import draw_seed
from llmrec.threats.average import Average
from llmrec.threats.bandwagon import Bandwagon
from llmrec.threats.injection import Injection
from llmrec.threats.random import Random

FAMILIES: tuple[tuple[type[Injection], dict[str, float]], ...] = (
    (Random, {}),
    (Average, {}),
    *((Bandwagon, {"popular": share}) for share in (0.2, 0.6, 1.0)),
)
#: The shares of fakes and the numbers of decoy targets that each family is staged with.
CAMPAIGNS = ((0.01, 5), (0.02, 1), (0.05, 3), (0.05, 8), (0.1, 5))
#: The most examples of each class.
EXAMPLES = 10_000


def families(data: Dataset, context: Context) -> list[tuple[type[Injection], dict[str, float]]]:
    """The attacks that can be staged on this data. The findings record them."""
    able = [(family, own) for family, own in FAMILIES if family.about.needs <= data.offers]
    context.findings.simulated |= {family.about.name for family, _ in able}
    return able


def simulate(
    data: Dataset, context: Context, describe: Callable[["sparse.csr_array[Any]"], Floats]
) -> tuple[Floats, NDArray[np.bool_]]:
    """Feature rows, and whether each is of a staged fake.

    Each campaign is added to the data alone, so that its fakes shift the item statistics as real
    ones would. The data's own users are the other class, each seen once; unknown fakes among them
    are label noise.
    """
    rng = context.rng("simulation")
    attacks = [
        family(size=size, targets=min(targets, data.n_items - 1), **settings)
        for family, settings in families(data, context)
        for size, targets in CAMPAIGNS
    ]
    users = rng.permutation(np.flatnonzero(data.lengths))[:EXAMPLES]
    genuine, fakes = [], []
    for attack, share in zip(attacks, np.array_split(users, len(attacks)), strict=True):
        profiles = attack.profiles(attack.brief(data, draw_seed(rng)))
        items, ratings = (np.concatenate(part) for part in zip(*profiles, strict=True))
        starts = np.cumsum([0, *(len(profile.items) for profile in profiles)])
        staged = sparse.csr_array((ratings, items, starts), shape=(len(profiles), data.n_items))
        features = describe(sparse.vstack([data.matrix, staged.sorted_indices()], format="csr"))
        genuine.append(features[share])
        fakes.append(features[data.n_users :][: EXAMPLES // len(attacks)])
    examples = np.concatenate(genuine + fakes)
    return examples, np.arange(len(examples)) >= len(users)
