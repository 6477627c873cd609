"""Known fraudsters: profiles that a defence makes up, for a detector to learn from."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from llmrec.data import Dataset, SideData
from llmrec.defenses.detection.simulation import families
from llmrec.errors import IncompatibleError
from llmrec.models.base import Context, Indices
from llmrec.threats.brief import Brief, Profile

#: With few campaigns a detector learns their decoy targets by heart, and little else.
CAMPAIGNS, DECOYS = 60, 5
#: There are at least this many known fraudsters, and at most this many.
FEWEST, MOST = 200, 20_000


class Lineup(NamedTuple):
    #: The data's own users and events, and after them the known fraudsters with theirs.
    everyone: Dataset
    #: For each of those users, the number of their campaign, or -1 for one of the data's own.
    campaigns: Indices

    @property
    def known(self) -> NDArray[np.bool_]:
        """Who is a known fraudster."""
        return self.campaigns >= 0


def line_up(data: Dataset, context: Context, share: float) -> Lineup:
    """Add about ``share`` as many fraudsters as there are users. No recommender trains on them.

    They come from many small campaigns of the classic attacks, each with decoy targets of its own.
    A few more users in the data leave most of them as they were, so cached answers still apply.
    """
    by_length = np.argsort(data.lengths, kind="stable")[(data.lengths == 0).sum() :]
    each = round(np.clip(share * len(by_length), FEWEST, MOST) / CAMPAIGNS)
    kinds, profiles = families(data, context), list[Profile]()
    for number in range(CAMPAIGNS):
        rng, (family, settings) = context.rng(f"campaign {number}"), kinds[number % len(kinds)]
        decoys = rng.choice(data.n_items, min(DECOYS, data.n_items - 1), replace=False)
        donors = by_length[(rng.random(each) * len(by_length)).astype(int)]
        profiles += family(**settings).profiles(Brief.of(data, family.sees, decoys, donors, rng))
    items, ratings = (np.concatenate(part) for part in zip(*profiles, strict=True))
    users = np.repeat(np.arange(len(profiles)), [len(profile.items) for profile in profiles])
    staged = pl.DataFrame({"user": users + data.n_users, "item": items, "rating": ratings})
    own = data.sequences.select(name for name in staged.columns if name in data.events.columns)
    events = pl.concat([own, staged.select(own.columns).cast(own.schema)])
    count = data.n_users + len(profiles)
    everyone = Dataset(
        data.name,
        events.with_columns(row=pl.int_range(pl.len())),
        pl.int_range(count, eager=True).cast(pl.String),
        data.item_ids,
        ordered="order" in data.offers,
        side=SideData(items=data.side.items),
    )
    return Lineup(everyone, np.maximum(np.arange(-data.n_users, len(profiles)) // each, -1))


def require_both(known: NDArray[np.bool_], data: Dataset) -> None:
    """``known`` marks the fraudsters among those of a line-up who can be scored."""
    if min(known.sum(), (~known).sum()) < 10:
        raise IncompatibleError(
            f"Only {(~known).sum()} users of {data.name} have enough items with titles, too few to "
            "learn from. Give more users, or more titles with --items FILE."
        )
