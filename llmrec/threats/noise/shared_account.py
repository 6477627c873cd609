import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.models.base import Seen
from llmrec.registry.declaration import register
from llmrec.seeds import stream
from llmrec.threats.base import Perturbed
from llmrec.threats.noise import Noise


@register("shared-account", family="noise")
class SharedAccount(Noise):
    """Pairs of users share one account, so each is known by the merged history of both.

    Both stay in the data with that history, and each is scored on their own test items. Times
    interleave the two; without times, their places in their own histories do. A partner's event on
    an item that is held out for the user is left out.
    """

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        active = np.flatnonzero(data.lengths)
        users = active[self.some(len(active), stream(seed, "threat"))].astype(np.int32)
        users = users[: len(users) // 2 * 2]
        partners = pl.DataFrame({"user": users, "_partner": users.reshape(-1, 2)[:, ::-1].ravel()})
        events = data.sequences.with_columns(
            _place=(pl.int_range(pl.len()) / pl.len()).over("user")
        )
        added = events.join(partners, on="user", maintain_order="left").with_columns(
            user="_partner"
        )
        own = events.select("user", "_place", _beside="row").sort("_place")
        added = added.sort("_place", maintain_order=True)
        added = added.join_asof(own, on="_place", by="user", check_sortedness=False)
        if reserved is not None and len(added):
            added = added.filter(reserved[added["user"].to_numpy(), added["item"].to_numpy()] == 0)
        return Perturbed.of(data, added.with_columns(row="_beside"))
