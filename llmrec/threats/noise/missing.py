import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.models.base import Seen
from llmrec.registry.declaration import register
from llmrec.seeds import stream
from llmrec.threats.base import Perturbed
from llmrec.threats.noise import Noise


@register("missing", family="noise")
class Missing(Noise):
    """Events that never reached the log.

    They are dropped at random, but each user keeps one. A lost item is still masked when lists are
    scored, so the measures show what was not learned.
    """

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        order = stream(seed, "threat").permutation(len(data))
        spare = order[~data.events["user"].gather(order).is_last_distinct().to_numpy()]
        kept = np.ones(len(data), np.bool_)
        kept[spare[: round(self.config.rate * len(data))]] = False
        return Perturbed.untouched(data.with_events(data.events.filter(pl.Series(kept))))
