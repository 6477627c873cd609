import numpy as np
import polars as pl

from llmrec.threats.heuristic.clone import Clone


def test_a_fake_is_its_donors_history_but_for_the_targets(shop):
    attack = Clone(size=1)
    brief = attack.brief(shop, 0)
    for donor, targets, fake in zip(brief.donors, brief.turns, attack.profiles(brief), strict=True):
        real = shop.sequences.filter(pl.col("user") == donor)
        pushed = np.isin(fake.items, targets)
        assert pushed.sum() == len(targets)
        assert set(fake.ratings[pushed]) == {5}
        np.testing.assert_array_equal(fake.items[~pushed], real["item"].filter(~pushed))
        np.testing.assert_array_equal(fake.ratings[~pushed], real["rating"].filter(~pushed))
