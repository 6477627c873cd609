import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from llmrec.models.blocks import ROWS, best_in_rows


@given(st.integers(0, 999), st.integers(0, 3 * ROWS), st.integers(1, 15))
def test_it_ranks_as_a_stable_sort_does_and_holds_one_block(seed, count, k):
    rng = np.random.default_rng(seed)
    table = rng.integers(-2, 3, (50, 12)).astype(np.float32)
    rows, masked = rng.integers(50, size=count), rng.random((count, 12)) < 0.4

    def scores(block):
        assert len(block) <= ROWS
        return table[block]

    ids, values = best_in_rows(scores, rows, k, csr_array(masked))
    twin = np.hstack([np.where(masked, -np.inf, table[rows]), np.full((count, k), -np.inf)])
    order = np.argsort(-twin, axis=1, kind="stable")[:, :k]
    assert np.array_equal(values, np.take_along_axis(twin, order, axis=1))
    assert np.array_equal(ids, np.where(np.isfinite(values), order, -1))
