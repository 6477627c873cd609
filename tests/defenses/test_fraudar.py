from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array

from llmrec.defenses.detection.classic.fraudar import discounted, peel


@pytest.mark.parametrize("seed", range(10))
def test_the_block_is_at_least_half_as_dense_as_the_best(seed):
    edges = discounted(csr_array(np.random.default_rng(seed).random((5, 5)) < 0.4))
    subsets = np.array(list(product([0, 1], repeat=10)))[1:]
    best = (((subsets[:, :5] @ edges) * subsets[:, 5:]).sum(axis=1) / subsets.sum(axis=1)).max()
    order, densities = peel(edges)
    block = np.isin(np.arange(10), order[densities.argmax() :])
    assert densities.max() == pytest.approx(block[:5] @ edges @ block[5:] / block.sum())
    assert best / 2 <= densities.max() <= best + 1e-9


def test_a_planted_block_beats_a_popular_core_despite_camouflage(dense, detect):
    seen = np.zeros((1000, 30))
    seen[7:, :8] = seen[:7, 23:] = 1
    order, densities = peel(csr_array(seen))
    assert not set(order[densities.argmax() :]) & set(range(7))
    seen[:7, 0] = 1
    assert np.flatnonzero(detect("fraudar", dense(seen)).flagged).tolist() == list(range(7))
