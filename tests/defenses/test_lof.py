import numpy as np

from llmrec.defenses.detection.classic.lof import factors


def test_a_tight_group_shows_only_in_a_wider_neighbourhood():
    rng = np.random.default_rng(0)
    table = np.concatenate([rng.normal(9, 0.1, (30, 2)), rng.normal(size=(300, 2))])
    assert np.median(factors(table, 10)[:30]) < 1.2
    assert factors(table, 50)[:30].min() > 3
