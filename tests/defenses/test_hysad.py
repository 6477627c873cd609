import numpy as np

from llmrec.defenses.detection.classic.hysad import relief
from llmrec.defenses.detection.classic.semi_sad import fraud_odds

RNG = np.random.default_rng(0)
KINDS = np.arange(300) % 3


def test_relief_keeps_what_tells_any_classes_apart():
    rows = np.column_stack([KINDS > 0, KINDS == 2, 0 * KINDS]) + RNG.normal(0, 0.1, (300, 3))
    fraud, family, noise = relief(rows, KINDS, RNG)
    assert min(fraud, family) > 0.1 > 5 * abs(noise)


def test_attacks_on_opposite_sides_get_a_class_each():
    rows = np.array([0, -3, 3])[KINDS, None] + RNG.normal(0, 0.3, (300, 1))
    probes = np.array([[-3.0], [0], [3], [9]])
    assert (fraud_odds(0.5, rows, KINDS, probes) > 0).tolist() == [True, False, True, True]
    assert (
        fraud_odds(0.5, rows, KINDS, probes)[1]
        < fraud_odds(0.5, rows, np.sign(KINDS), probes)[1] - 10
    )
