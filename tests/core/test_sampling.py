import numpy as np
from scipy import sparse, stats

from llmrec.core import Sampler, limits

SEEN = np.random.default_rng(0).random((3, 40)) < np.array([[0.1], [0.5], [0.9]])
MATRIX = sparse.csr_array(SEEN)


def assert_uniform_over(items, allowed):
    counts = np.bincount(items.ravel(), minlength=len(allowed))
    assert not counts[~allowed].any()
    assert stats.chisquare(counts[allowed]).pvalue > 0.001


def test_draws_are_uniform():
    sampler = Sampler(MATRIX)
    for user, seen in enumerate(SEEN):
        users = np.full(30_000, user)
        assert_uniform_over(sampler.negatives(users, seed=1), ~seen)
        assert_uniform_over(MATRIX.indices[sampler.positives(users, 3, seed=1)], seen)


def test_positives_repeat_only_when_they_must():
    entries = Sampler(MATRIX).positives([0, 1] * 50, 12, seed=2)
    distinct = np.array([len(set(row)) for row in entries])
    assert (distinct[1::2] == 12).all()
    assert (distinct[::2] <= SEEN[0].sum()).all()


def test_draws_follow_the_seed_and_not_the_threads():
    sampler, users = Sampler(MATRIX), np.arange(50_000) % 3
    for draw in (sampler.negatives, sampler.positives):
        with limits(1):
            alone = draw(users, seed=5)
        with limits(3):
            assert (draw(users, seed=5) == alone).all()
        assert (draw(users, seed=6) != alone).any()
