import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from llmrec import core

CARD = csr_array([[5, 3, 1, 0], [4, 2, 0, 3], [3, 1, 2, 5], [0, 0, 0, 4]])
RATINGS = arrays(
    np.int64, st.tuples(st.integers(2, 9), st.integers(1, 9)), elements=st.integers(0, 5)
)


def test_a_worked_case():
    assert [each[0] for each in core.degree_features(CARD).values()] == pytest.approx(
        [8 / 3, 1, 2, np.log2(3)]
    )
    weighted = core.degsim(CARD, neighbors=2, min_overlap=2, full_overlap=50)
    assert weighted[[0, 3]] == pytest.approx([0.035, 0])


@given(RATINGS)
def test_degree_features_match_numpy(dense):
    found, counts = core.degree_features(csr_array(dense)), (dense > 0).sum(axis=0)
    for user, row in enumerate(dense):
        degrees = np.sort(counts[row > 0]) if row.any() else np.zeros(1)
        shares = np.unique(row[row > 0], return_counts=True)[1] / max(1, (row > 0).sum())
        wanted = (
            degrees.mean(),
            np.ptp(degrees),
            degrees[(len(degrees) - 1) // 4],
            -shares @ np.log2(shares),
        )
        assert [each[user] for each in found.values()] == pytest.approx(wanted)


@given(RATINGS, st.integers(1, 4), st.integers(1, 4))
def test_the_cosine_matches_numpy(dense, neighbors, full):
    unit = dense / np.maximum(np.linalg.norm(dense, axis=1, keepdims=True), 1e-9)
    pairs = unit @ unit.T * np.minimum(1, np.sign(dense) @ np.sign(dense).T / full)
    np.fill_diagonal(pairs, -1)
    wanted = np.sort(pairs)[:, 1:][:, -neighbors:].mean(axis=1)
    given = {"neighbors": neighbors, "min_overlap": 1, "full_overlap": full, "cosine": True}
    assert core.degsim(csr_array(dense), **given) == pytest.approx(wanted)
