import numpy as np
import pytest
from scipy.sparse import csr_array

from llmrec.defenses.detection.classic.hht_svm import describe, novelty, series, spectrum


def test_the_first_mode_is_the_fast_wave():
    steps = np.arange(1000)
    wave = np.sin(2 * np.pi * steps / 10) + 3 * np.sin(2 * np.pi * steps / 200)
    amplitude, _, frequency = spectrum(wave)[:, 100:-100].mean(axis=1)
    assert (amplitude, frequency) == pytest.approx((1, 0.1), rel=0.05)


def test_a_repeated_value_becomes_zero():
    assert series(np.array([1, 1, 1, 0, 0, 1], bool)).tolist() == [1, 0, 1, -1, 0, 1]


def test_novelty_is_the_distance_from_a_users_other_items():
    seen = csr_array([[1.0, 1, 0], [1, 1, 0], [1, 0, 1]])
    near, far = 1 - 2 / 6**0.5, 1 - 1 / 3**0.5
    assert novelty(seen) == pytest.approx([(2 * near + far) / 3, near, far])


def test_a_profile_is_described_alone(shop):
    orders = [np.arange(shop.n_items), np.argsort(shop.popularity)]
    rows = describe(orders, shop.matrix[:5])
    assert rows.shape == (5, 18)
    assert np.array_equal(rows[3], describe(orders, shop.matrix[[3]])[0])
