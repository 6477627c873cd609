import numpy as np

from llmrec.data import Dataset
from llmrec.models.base import Seen
from llmrec.registry.declaration import register
from llmrec.seeds import stream
from llmrec.threats.base import Perturbed
from llmrec.threats.noise import Noise, edited


@register("reorder", family="noise", needs={"order"})
class Reorder(Noise):
    """Neighbouring events of a user reach the log in the wrong order.

    Each swap exchanges two events' places and times, and no event is in two swaps. The rate is the
    share of events that move.
    """

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        rng, events = stream(seed, "threat"), data.sequences
        users, order = events["user"].to_numpy(), np.arange(len(events))
        phases = rng.integers(2, size=data.n_users)[users]
        firsts = np.flatnonzero((users[:-1] == users[1:]) & (order % 2 == phases)[:-1])
        firsts = rng.permutation(firsts)[: round(self.config.rate * len(events) / 2)]
        order[firsts], order[firsts + 1] = firsts + 1, firsts
        places = (events[name] for name in ("row", "time") if name in events.columns)
        return edited(data, events[order].with_columns(places), order != np.arange(len(order)))
