from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit

from llmrec.defenses.detection.classic.bp import factors, propagate


def test_on_a_tree_the_beliefs_are_exact():
    ratings = csr_array([[5.0, 0], [5, 5], [5, 0], [1, 0], [0, 5], [0, 2], [0, 1]])
    users, items = np.random.default_rng(0).normal(size=7), np.array([2.0, -1])
    graph, states = factors(ratings), np.array(list(product([0, 1], repeat=9)))
    assert graph.values[0, [0, 3]] == pytest.approx(expit(3 * (np.array([0, 4 - 1]) - 0.35)))
    weights = np.exp(states @ np.append(users, items))
    for item, members, values in zip(*graph, strict=True):
        value = values[states[:, members[members >= 0]].sum(axis=1)]
        weights *= np.where(states[:, 7 + item], value, 1 - value)
    exact = weights @ states[:, :7] / weights.sum()
    assert expit(propagate(graph, users, items, 80)) == pytest.approx(exact)
    assert abs(exact - expit(users)).max() > 0.05
