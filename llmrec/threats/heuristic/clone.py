import numpy as np
import polars as pl

from llmrec.registry.declaration import register
from llmrec.threats.brief import Brief, Profile
from llmrec.threats.injection import Injection


@register("clone", family="heuristic", fidelity="original")
class Clone(Injection):
    """Fakes that copy a real user's history, with a few of its items swapped for the targets.

    All else is the real user's: items, order and ratings. So the profile has a real taste, and only
    the targets, or the likeness to the original, can give it away.
    """

    sees = frozenset({"events"})

    def craft(self, brief: Brief) -> list[Profile]:
        data, profiles = brief.data, []
        events = data.sequences.filter(pl.col("user").is_in(brief.donors.tolist()))
        orders = dict(
            events.group_by("user").agg(pl.col("item").unique(maintain_order=True)).rows()
        )
        for donor, targets in zip(brief.donors, brief.turns, strict=True):
            items = np.array(orders[donor], np.int64)
            ratings = data.matrix[[donor]][:, items].toarray()[0]
            absent = np.setdiff1d(targets, items)
            free = np.flatnonzero(~np.isin(items, targets))
            items[brief.rng.choice(free, len(absent), replace=False)] = absent
            ratings[np.isin(items, targets)] = brief.verdict
            profiles.append(Profile(items, ratings))
        return profiles
