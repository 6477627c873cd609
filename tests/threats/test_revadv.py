import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.threats.optimized.revadv import RevAdv


def test_the_gradient_beats_the_starting_copies():
    """Most users share one taste, and the target belongs to another."""
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((300, 100)) < 0.1)
    events = pl.DataFrame({"user": users, "item": 100 + items + 100 * np.maximum(0, users % 8 - 4)})
    data = Dataset.from_ids("tastes", events)

    def progress(**settings):
        attack = RevAdv(size=0.05, dim=8, l2=10, target_items=[250], **settings)
        attack.perturb(data, 0)
        return np.array(attack.progress)

    learned = progress()
    assert learned[-5:].mean() > 1.05 * learned[0]
    assert np.ptp(progress(step=0, rounds=2)) < 1e-6
