import itertools
import math

import numpy as np
import polars as pl
import pytest

import llmrec
from llmrec.data import Dataset
from llmrec.defenses.certified.pore import Pore
from llmrec.metrics.certified import certified_hits, fake_mass, vote_bounds
from llmrec.models.base import Context
from llmrec.models.popularity import Popularity


def test_the_mass_of_one_fake():
    assert fake_mass(10, 2, 1) == pytest.approx(1 / 45)
    assert fake_mass(10, 2, 0) == 0
    assert fake_mass(10, 10, 1) == pytest.approx(9)


def test_the_bounds_leave_the_stated_risk():
    lower, upper = vote_bounds(np.array([0.0, 20.0]), 20, 0.01)
    np.testing.assert_allclose([lower, upper], [[0, 0.01**0.05], [1 - 0.01**0.05, 1]])


def test_rivals_share_the_fakes_votes():
    """Alone, the third rival could be lifted by 0.09. All three together only reach 0.13."""
    upper = np.array([[0.1, 0.1, 0.1]] * 2)
    lower = np.array([[0.131, 0, 0], [0.129, 0, 0]])
    assert certified_hits(lower, upper, 0.09, 1).tolist() == [1, 0]


def popular(data, context):
    model = Popularity()
    model.fit(data, context)
    return model


def test_no_attack_breaks_a_certificate_when_every_sample_is_counted():
    """The attacker even chooses the vote of every sample that holds a fake."""
    users, size, items, k = 12, 2, 7, 3
    certified = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        rows = np.argwhere((rng.random((users, items)) < 0.4) | np.eye(users, items, dtype=bool))
        rows = np.vstack([rows, [(user, user % items) for user in range(items, users)]])
        events = pl.DataFrame({"user": rows[:, 0] + 10, "item": rows[:, 1]})
        data, votes = Dataset.from_ids("tiny", events), np.zeros((users, items), int)
        for sample in map(np.array, itertools.combinations(range(users), size)):
            lists = Pore().poll(popular, data, sample, Context(0, None))[:, 0]
            votes[sample[lists >= 0], lists[lists >= 0]] += 1
        chances, test = votes / math.comb(users, size), rng.random((users, items)) < 0.5
        lower, upper = (-np.sort(-chances * part)[:, :k] for part in (test, ~test))
        for fakes in (1, 2):
            hits = certified_hits(lower, upper, fake_mass(users, size, fakes), 1)
            certified += hits.tolist()
            for ballots in itertools.combinations_with_replacement(range(items), fakes):
                after = votes + np.bincount(ballots, minlength=items) - 0.1 * test  # ties lose
                best = np.argsort(-after)[:, :k]
                assert (np.take_along_axis(test, best, 1).sum(1) >= hits).all()
    assert {0, 1, 2} <= set(certified)


def test_each_model_knows_only_its_sample_and_votes_for_it_alone(parts, context):
    given = []

    def fit(data, context):
        given.append(data)
        model = popular(data, context)
        assert 0 < context.validate(model) < 0.1
        return model

    served = Pore(samples=5, users=100, votes=2).wrap_fit(fit, parts.train, context())
    assert [data.n_users for data in given] == [100] * 5
    sampled = pl.concat(data.user_ids for data in given)
    expected = [2 * (sampled == user).sum() for user in parts.train.user_ids]
    assert served.votes.sum(axis=1).tolist() == expected
    assert served.votes.multiply(parts.train.seen).nnz == 0


def test_a_saved_ensemble_gives_the_same_lists(shop, tmp_path):
    served = llmrec.fit(shop, "user-knn:shrink=1", "pore:samples=10", out=tmp_path)
    assert llmrec.load_model(tmp_path).recommend().equals(served.recommend())
