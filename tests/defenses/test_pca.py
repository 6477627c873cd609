import numpy as np
import pytest
from scipy.sparse import csr_array

from llmrec.defenses.detection.classic.pca import loadings


def test_loadings_are_those_of_the_z_scored_matrix_whatever_a_rows_scale(shop):
    dense = shop.matrix.toarray()
    scored = (dense - dense.mean(axis=1, keepdims=True)) / dense.std(axis=1, keepdims=True)
    dense[0] *= 7
    found = loadings(csr_array(dense), 3, np.random.default_rng(0))
    assert found == pytest.approx(np.square(np.linalg.svd(scored)[0][:, :3]).sum(axis=1))
