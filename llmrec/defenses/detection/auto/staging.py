"""Fake profiles that the detector makes up from the log itself, to learn what they look like."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from llmrec.data import Dataset
from llmrec.models.base import Seen
from llmrec.threats.brief import Brief, Profile
from llmrec.threats.heuristic.aop import AverageOverPopular
from llmrec.threats.heuristic.average import Average
from llmrec.threats.heuristic.bandwagon import Bandwagon
from llmrec.threats.heuristic.random import Random

Family: TypeAlias = Literal["random", "average", "bandwagon", "aop", "clone"]
#: For each family: campaigns, each with its own decoys and settings, and the fakes in one.
CAMPAIGNS, FAKES = 20, 100


class Staged(NamedTuple):
    matrix: Seen
    families: NDArray[np.str_]


def stage(
    data: Dataset, families: Sequence[Family], rng: np.random.Generator, aimed: bool
) -> Staged:
    """Decoys are as popular as a campaign of some size would make its targets."""
    users, none = np.flatnonzero(data.lengths), np.empty(0, np.int64)
    base = Brief.of(data, {"events"}, none, none, rng)
    popularity = base.statistics.popularity
    profiles: list[Profile] = []
    for family in families:
        for _ in range(CAMPAIGNS):
            count, size = int(rng.integers(1, 4)) * aimed, len(users) * 0.002 * 15 ** rng.random()
            decoys = rng.permutation(np.argsort(abs(popularity - size), kind="stable")[:10])[:count]
            donors = rng.choice(users, FAKES)
            brief = replace(
                base, targets=decoys, donors=donors, lengths=data.lengths[donors], per_fake=count
            )
            attacks = {
                "random": Random(),
                "average": Average(),
                "bandwagon": Bandwagon(popular=rng.uniform(0.1, 1)),
                "aop": AverageOverPopular(pool=0.02 * 30 ** rng.random()),
            }
            profiles += brief.templates() if family == "clone" else attacks[family].craft(brief)
    if not profiles:
        return Staged(csr_array((0, data.n_items)), np.empty(0, np.str_))
    items, ratings = (np.concatenate(part) for part in zip(*profiles, strict=True))
    starts = np.cumsum([0, *(len(each.items) for each in profiles)], dtype=np.int32)
    matrix = csr_array(
        (base.snap(ratings), items.astype(np.int32), starts), (len(profiles), data.n_items)
    )
    return Staged(matrix.sorted_indices(), np.repeat(families, CAMPAIGNS * FAKES))
