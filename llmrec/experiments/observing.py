"""How the caller of a run watches its networks learn."""

from collections.abc import Callable
from typing import NamedTuple


class Checkup(NamedTuple):
    #: The fit, as ``Progress.running`` has it.
    job: str
    #: All that the fit has trained for, in every stage and trial.
    epochs: int
    #: The mean training loss since the last checkup, and NDCG@20 on validation data.
    loss: float
    score: float


Observer = Callable[[Checkup], None]


def watching(job: str, observe: Observer | None) -> Callable[[int, float, float], None]:
    """What one fit's ``Context`` has as ``observe``."""
    total = 0

    def tell(epochs: int, loss: float, score: float) -> None:
        nonlocal total
        total += epochs
        if observe:
            observe(Checkup(job, total, loss, score))

    return tell
