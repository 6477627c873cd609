import numpy as np
import pytest

from llmrec.defenses.detection.classic.semi_sad import fit_classes

RNG = np.random.default_rng(0)
ROWS, KINDS = np.array([[0.0], [1], [2], [4], [5], [6]]), np.arange(6) // 3
OTHERS = RNG.normal(np.arange(400)[:, None] % 2 * 6, 1)


def test_with_no_weight_it_is_naive_bayes():
    means, variances = fit_classes(ROWS, KINDS, OTHERS, 0)
    assert np.append(means, variances) == pytest.approx([1, 5, 2 / 3, 2 / 3])


def test_unlabelled_users_mend_biased_means():
    assert fit_classes(ROWS, KINDS, OTHERS, 0.5)[0].ravel() == pytest.approx([0, 6], abs=0.15)
