import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from llmrec.core import limits, profile_features


def mean(values):
    return np.mean(values) if len(values) else 0.0


def pearson(x, y):
    varied = len(x) > 1 and np.ptp(x) > 1e-9 and np.ptp(y) > 1e-9
    return np.corrcoef(x, y)[0, 1] if varied else 0.0


def twin(ratings, user, neighbors, min_overlap):
    rated = ratings != 0
    counts, lengths, own = rated.sum(0), rated.sum(1), rated[user]
    means = ratings.sum(0) / np.maximum(counts, 1)
    tops = rated & (ratings == ratings.max(1, keepdims=True))
    r, c, top = ratings[user, own], counts[own], tops[user, own]
    d = np.abs(r - means[own])
    similar = [
        pearson(ratings[user, both], ratings[other, both]) if both.sum() >= min_overlap else 0
        for other, both in enumerate(rated & own)
        if other != user
    ]
    spread = np.sum((lengths - lengths.mean()) ** 2)
    return {
        "degsim": mean(sorted(similar)[::-1][:neighbors]),
        "rdma": mean(d / c),
        "wda": np.sum(d / c),
        "wdma": mean(d / c**2),
        "meanvar": min((mean(np.delete(d, t) ** 2) for t in np.flatnonzero(top)), default=0),
        "lengthvar": abs(lengths[user] - lengths.mean()) / spread if spread else 0,
        "fmv": mean(d[~top] ** 2),
        "fmd": mean(d),
        "fac": pearson(r, means[own]),
        "fmtd": r.max() - r[~top].mean() if (~top).any() else 0,
        "tmf": max(tops.sum(0)[tops[user]] / max(1, tops.sum()), default=0),
    }


@given(
    st.integers(0, 2**32 - 1),
    st.tuples(st.integers(1, 12), st.integers(1, 12)),
    st.integers(1, 14),
    st.integers(0, 5),
    st.sampled_from([1, 0.1, 0.5]),
    st.sampled_from([sparse.csr_matrix, sparse.csc_array, sparse.coo_array]),
)
def test_features_match_their_twin(seed, shape, neighbors, min_overlap, step, layout):
    rng = np.random.default_rng(seed)
    ratings = rng.integers(1, 4, shape) * step * (rng.random(shape) < rng.random())
    found = profile_features(layout(ratings), neighbors=neighbors, min_overlap=min_overlap)
    for user in range(shape[0]):
        expected = twin(ratings, user, neighbors, min_overlap)
        assert {name: found[name][user] for name in found} == pytest.approx(expected, abs=1e-9)


def test_a_worked_case():
    ratings = sparse.csr_array([[5, 3, 1, 0], [4, 2, 0, 3], [3, 1, 2, 5], [0, 0, 0, 4]])
    found = profile_features(ratings, neighbors=2, min_overlap=2)
    expected = {"degsim": 0.75, "wda": 11 / 12, "rdma": 11 / 36, "wdma": 25 / 216}
    expected |= {"meanvar": 0.625, "lengthvar": 1 / 19}
    assert {name: found[name][0] for name in expected} == pytest.approx(expected)


def test_features_are_the_same_on_any_processor():
    ratings = sparse.random_array((700, 60), density=0.3, random_state=0)
    with limits(1, simd=False):
        plain = profile_features(ratings)
    with limits(3):
        np.testing.assert_equal(profile_features(ratings), plain)


def test_unsorted_input_is_left_as_it_was():
    ratings = sparse.csr_array(([1.0, 5.0, 2.0], [1, 0, 0], [0, 2, 3]), shape=(2, 2))
    assert profile_features(ratings)["wda"] == pytest.approx([0.75, 0.75])
    assert ratings.indices.tolist() == [1, 0, 0]


def test_raw_ids_as_columns_cost_no_memory():
    ratings = sparse.csr_array(([1.0, 5.0, 2.0], [7, 2**31 - 2, 7], [0, 2, 3]))
    assert profile_features(ratings)["wda"] == pytest.approx([0.25, 0.25])


@pytest.mark.parametrize("step", [0.5, 1, 3000])
def test_degsim_is_the_same_whether_or_not_single_precision_holds_the_sums(step):
    rng = np.random.default_rng(0)
    stars = sparse.csr_array(rng.integers(1, 11, (60, 300)) * (rng.random((60, 300)) < 0.5) * step)
    whole, scaled = (profile_features(each)["degsim"] for each in (stars, stars * np.pi))
    np.testing.assert_allclose(whole, scaled, rtol=1e-11)
