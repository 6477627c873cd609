"""Labelled examples for supervised detectors: the user's, or from attacks that they stage."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from llmrec.data import Dataset
from llmrec.models.base import Context, Floats, Indices, Seen
from llmrec.seeds import draw_seed
from llmrec.threats.heuristic.average import Average
from llmrec.threats.heuristic.bandwagon import Bandwagon
from llmrec.threats.heuristic.random import Random
from llmrec.threats.injection import Injection

FAMILIES: tuple[tuple[type[Injection], dict[str, float]], ...] = (
    (Random, {}),
    (Average, {}),
    *((Bandwagon, {"popular": share}) for share in (0.2, 0.6, 1.0)),
)
#: The shares of fakes and the numbers of decoy targets that each family is staged with.
CAMPAIGNS = ((0.01, 5), (0.02, 1), (0.05, 3), (0.05, 8), (0.1, 5))
#: The most examples of each class.
EXAMPLES = 10_000
#: With this many labelled users of each class, nothing is staged.
LABELS = 10
Describe: TypeAlias = Callable[[Seen], Floats]


def families(data: Dataset, context: Context) -> list[tuple[type[Injection], dict[str, float]]]:
    """The attacks that can be staged on this data. The findings record them."""
    able = [(family, own) for family, own in FAMILIES if family.about.needs <= data.offers]
    context.findings.simulated |= {family.about.name for family, _ in able}
    return able


class Examples(NamedTuple):
    rows: Floats
    #: 0 for a genuine user, and for a fake the number of its family, from 1.
    kinds: Indices
    #: For a row of one of the data's users who is only assumed genuine, that user; else -1.
    assumed: Indices


def enough_labels(context: Context) -> bool:
    known = context.known
    return known is not None and min((known > 0).sum(), (known < 0).sum()) >= LABELS


def examples(
    data: Dataset, context: Context, describe: Describe, table: Floats, **how: Any
) -> Examples:
    """The user's labels if there are enough, and else staged fakes beside any labels.

    ``table`` describes the data's own users.
    """
    known = np.zeros(data.n_users) if context.known is None else context.known
    rng = context.rng("labels")
    users = np.concatenate(
        [rng.permutation(np.flatnonzero(known == sign))[:EXAMPLES] for sign in (-1, 1)]
    )
    given = Examples(table[users], (known[users] > 0).astype(np.int64), np.full(len(users), -1))
    if enough_labels(context):
        return given
    staged = simulate(data, context, describe, **how)
    kept = (staged.assumed < 0) | (known[staged.assumed] == 0)
    parts: list[Any] = [np.concatenate([a[kept], b]) for a, b in zip(staged, given, strict=True)]
    return Examples(*parts)


def simulate(
    data: Dataset,
    context: Context,
    describe: Describe,
    campaigns: Sequence[tuple[float, int]] = CAMPAIGNS,
    alone: Floats | None = None,
    most: int = EXAMPLES,
) -> Examples:
    """Each campaign is added to the data by itself, so that its fakes shift the item statistics as
    real ones would. The data's own users are the other class, each seen once; unknown fakes among
    them are label noise.

    If a profile is described without the others, ``alone`` has the rows of the data's own.
    """
    rng = context.rng("simulation")
    attacks = [
        family(size=size, targets=min(targets, data.n_items - 1), **settings)
        for family, settings in families(data, context)
        for size, targets in campaigns
    ]
    names = list(dict.fromkeys(attack.about.name for attack in attacks))
    users = rng.permutation(np.flatnonzero(data.lengths))[:most]
    genuine, fakes, kinds = [], [], [0] * len(users)
    for attack, share in zip(attacks, np.array_split(users, len(attacks)), strict=True):
        profiles = attack.profiles(attack.brief(data, draw_seed(rng)))
        items, ratings = (np.concatenate(part) for part in zip(*profiles, strict=True))
        starts = np.cumsum([0, *(len(profile.items) for profile in profiles)])
        staged = sparse.csr_array((ratings, items, starts), shape=(len(profiles), data.n_items))
        staged, count = staged.sorted_indices(), min(len(profiles), most // len(attacks))
        if alone is None:
            features = describe(sparse.vstack([data.matrix, staged], format="csr"))
        else:
            features = np.concatenate([alone, describe(staged[:count])])
        genuine.append(features[share])
        fakes.append(features[data.n_users :][:count])
        kinds += [1 + names.index(attack.about.name)] * count
    assumed = np.concatenate([users, np.full(len(kinds) - len(users), -1)])
    return Examples(np.concatenate(genuine + fakes), np.array(kinds), assumed)
