import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from llmrec.core import compare_lists, limits, ranking_metrics, top_k

seeds = st.integers(0, 2**32 - 1)


def twin_top_k(users, items, k, seen):
    scores = np.where(seen, -np.inf, users.astype(float) @ items.astype(float).T)
    scores = np.pad(scores, [(0, 0), (0, k)], constant_values=-np.inf)
    ids = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    best = np.take_along_axis(scores, ids, axis=1)
    return np.where(np.isinf(best), -1, ids), best


def twin_compare(a, b, p):
    def members(ids):
        return set(ids) - {-1}

    depths = range(1, len(a) + 1)
    rbo = (1 - p) * sum(p ** (d - 1) * len(members(a[:d]) & members(b[:d])) / d for d in depths)
    jaccard = len(members(a) & members(b)) / max(1, len(members(a) | members(b)))
    return {"rbo": rbo, "jaccard": jaccard, "top_output": float(b[0] in members(a))}


def twin_metrics(ids, relevant, k):
    if not relevant.any():
        return dict.fromkeys(["ndcg", "recall", "hr"], np.nan)
    hits = (relevant[ids] & (ids >= 0))[:k]
    gains = 1 / np.log2(np.arange(k) + 2)
    ndcg = hits @ gains[: len(hits)] / gains[: relevant.sum()].sum()
    return {"ndcg": ndcg, "recall": hits.sum() / relevant.sum(), "hr": hits.any()}


def random_lists(rng, users, k, items):
    ids = rng.random((users, items)).argsort(axis=1)[:, :k]
    return np.where(np.arange(k) < rng.integers(0, 2 * k, (users, 1)), ids, -1)


@given(
    seeds,
    st.tuples(st.integers(0, 200), st.integers(0, 300), st.integers(1, 70)),
    st.integers(1, 80),
    st.sampled_from([np.float16, np.float32, np.float64, np.int8, np.int64]),
)
def test_top_k_matches_its_twin_with_many_ties(seed, shape, k, dtype):
    rng = np.random.default_rng(seed)
    users, items = (rng.integers(-2, 3, (n, shape[2])).astype(dtype) for n in shape[:2])
    seen = rng.random(shape[:2]) < rng.random()
    ids, scores = top_k(np.asfortranarray(users), items, k, exclude=sparse.coo_matrix(seen))
    expected = twin_top_k(users, items, k, seen)
    np.testing.assert_array_equal(ids, expected[0])
    np.testing.assert_array_equal(scores, expected[1])


def test_top_k_keeps_double_precision():
    assert top_k([[1.0]], [[1.0], [1.0 + 1e-12]], 1)[0].item() == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_top_k_is_the_same_on_any_processor(dtype):
    users, items = np.random.default_rng(0).normal(size=(2, 400, 37)).astype(dtype)
    with limits(1, simd=False):
        plain = top_k(users, items, 9)
    with limits(3):
        np.testing.assert_array_equal(top_k(users, items, 9), plain)


@given(seeds, st.integers(1, 12), st.floats(0.05, 0.99), st.sampled_from([1, 2**40]))
def test_compare_lists_matches_its_twin(seed, k, p, stride):
    rng = np.random.default_rng(seed)
    a, b = (np.maximum(random_lists(rng, 9, k, 15) * stride, -1) for _ in range(2))
    found = compare_lists(a, b, p=p)
    for user in range(9):
        for name, value in twin_compare(a[user], b[user], p).items():
            assert found[name][user] == pytest.approx(value)


def test_equal_lists_score_one_once_normalised():
    lists = np.array([[3, 1, 2], [5, -1, -1]], np.int16)
    found = compare_lists(lists, lists.astype(np.int64))
    assert found["rbo"][0] == pytest.approx(1 - 0.9**3)
    assert found["rbo_normalized"] == pytest.approx([1, 1])


@given(seeds, st.integers(1, 12), st.integers(1, 15))
def test_ranking_metrics_match_their_twin(seed, width, k):
    rng = np.random.default_rng(seed)
    lists, relevant = random_lists(rng, 9, width, 20), rng.random((9, 20)) < rng.random()
    found = ranking_metrics(lists, sparse.csr_array(relevant), k)
    for user in range(9):
        for name, value in twin_metrics(lists[user], relevant[user], k).items():
            assert found[name][user] == pytest.approx(float(value), nan_ok=True)
