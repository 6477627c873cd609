"""Every verdict against enumeration."""

import itertools

import numpy as np
import pytest
from scipy import sparse

from llmrec import core

METHODS = ("greedy", "bound", "exact")


def score(w0, w, V, X):
    return w0 + X @ w + (np.square(X @ V).sum(-1) - X @ np.square(V).sum(1)) / 2


def toggled(X, flips):
    X = np.column_stack([X, np.zeros(len(X))])
    for row, features in zip(X, flips, strict=True):
        row[features] = 1 - row[features]
    return X[:, :-1]


def small_case(seed):
    """A model of one of four kinds, instances, a threat, and the changes between any two rows."""
    rng = np.random.default_rng(seed)
    d, k, kind = rng.integers(1, 10), rng.integers(0, 11), seed % 4
    w0, w, V = rng.normal(0, 4), rng.normal(size=d), rng.normal(0, rng.random(), (d, k))
    if kind in (1, 2):  # scores of exactly 0 in quarters, and of nearly 0 in tenths
        unit = 0.25 if kind == 1 else 0.1
        w0, w, V = (np.round(each) * unit for each in (w0, w, 1.5 * V))
    everything = np.array(list(itertools.product((0.0, 1.0), repeat=d)))
    fields, mutable = None, rng.random(d) < 0.8
    if seed % 8 < 4:
        X = everything[rng.integers(len(everything), size=6)]
        moved = X[:, None] != everything
        cost = moved.sum(-1)
    else:
        fields = rng.integers(-1, 4, d)
        mutable = (rng.random(5) < 0.8)[fields] & (fields >= 0)
        member = (fields[:, None] == np.arange(4)).astype(int)
        everything = everything[(everything @ member <= 1).all(1)]
        X = everything[rng.integers(len(everything), size=6)]
        moved = X[:, None] != everything
        emptied = ((X @ member)[:, None] > everything @ member).any(-1)
        cost = np.where(emptied, 99, (moved @ member > 0).sum(-1))
    cost = np.where((moved & ~mutable).any(-1), 99, cost)
    if kind == 3:  # one reachable score is a hair from 0
        near = everything[rng.choice(np.flatnonzero(cost[0] < 4))]
        w0 -= score(w0, w, V, near) + rng.choice([0, 1e-15, -1e-15, 1e-9, -1e-9])
    return (w0, w, V), X, {"mutable": mutable, "fields": fields}, everything, cost


def test_no_verdict_contradicts_enumeration():
    seen = {method: set() for method in METHODS}
    for seed in range(4000):
        model, X, threat, everything, cost = small_case(seed)
        before, after, budget = score(*model, X), score(*model, everything), seed // 8 % 5
        nearest = np.where((after > 0) != (before[:, None] > 0), cost, 99).min(1)
        for method in METHODS:
            found = core.certify_fm(*model, X, budget, method=method, **threat)
            seen[method] |= set(found.status.tolist()) if budget else set()
            broken = found.status == -1
            assert (found.radius < np.maximum(nearest, 1)).all(), (seed, method)
            assert ((found.status == 1) == (found.radius == budget)).all()
            assert (found.flips[~broken] == -1).all()
            changed = toggled(X, found.flips)
            assert ((score(*model, changed) > 0) != (before > 0))[broken].all(), (seed, method)
            spent = np.where((changed[:, None] == everything).all(-1), cost, 99).min(1)
            assert (spent <= budget).all(), (seed, method)
        clear = np.where(cost <= budget, abs(after), 1).min(1) > 1e-10
        decided = clear | (seed % 4 == 1)
        assert (found.status[decided] != 0).all(), seed
        assert (found.radius == np.minimum(nearest - 1, budget))[decided].all(), seed
        assert (spent == nearest)[decided & broken].all(), seed
        np.testing.assert_allclose(found.scores, before, atol=1e-12)
    assert seen["exact"] == {-1, 0, 1}


def test_the_worst_flips_are_those_of_enumeration():
    for seed in range(600):
        model, X, threat, everything, cost = small_case(seed)
        budget, upward = seed // 8 % 4, np.arange(len(X)) % 2 == 0
        sign = np.where(upward, 1, -1)
        flips = core.worst_flips(*model[1:], X, budget, upward, **threat)
        best = np.where(cost <= budget, sign[:, None] * score(*model, everything), -np.inf).max(1)
        np.testing.assert_allclose(sign * score(*model, toggled(X, flips)), best, atol=1e-6)


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(0)
    w, V = rng.normal(0, 0.1, 700), rng.normal(0, 0.07, (700, 12)) * rng.lognormal(0, 0.3, (700, 1))
    return 0.0, w + 0.1, V, (rng.random((500, 700)) < 0.02).astype(float)


@pytest.mark.parametrize("scale", [1, 1e-30, 1e20])
def test_greedy_takes_the_largest_gain_each_time(large, scale):
    _, w, V, X = large
    w0, now, expected = -1.4, X.copy(), np.full((len(X), 3), -1)
    before = score(w0, w, V, X) > 0
    for step in range(3):
        gains = (1 - 2 * now) * (w + now @ V @ V.T - now * np.square(V).sum(1))
        best = np.where(now == X, np.where(before[:, None], -gains, gains), -np.inf).argmax(1)
        expected[:, step] = np.where((score(w0, w, V, now) > 0) == before, best, -1)
        now = toggled(X, expected)
    expected[(score(w0, w, V, now) > 0) == before] = -1
    found = core.certify_fm(w0 * scale, w * scale, V * scale**0.5, X, 3, method="greedy")
    np.testing.assert_array_equal(found.flips, expected)
    assert set(found.status) == {-1, 0}


def test_the_bound_proves_whatever_the_largest_products_prove(large):
    _, w, V, X = large
    products = abs(V @ V.T - np.diag(np.square(V).sum(1)))
    shares = np.sort(products)[:, -2:].sum(1) / 2
    gains = (1 - 2 * X) * (w + X @ V @ V.T - X * np.square(V).sum(1))
    scores = score(*large)
    most = np.sort(-np.sign(scores)[:, None] * gains + shares)[:, -3:].clip(0).sum(1)
    found = core.certify_fm(*large, 3, method="bound")
    np.testing.assert_array_equal(found.status, most < abs(scores))
    assert set(found.status) == {0, 1}


def test_the_bound_by_factor_proves_what_products_cannot():
    """Equal factors cannot lower a score by more than half the sum of their squares."""
    found = core.certify_fm(3.0, np.zeros(9), np.ones((9, 1)), np.zeros((1, 9)), 4, method="bound")
    assert found.status.tolist() == [1]


def test_exact_decides_the_rest_unless_it_runs_out_of_nodes(large):
    greedy, bound, exact = (core.certify_fm(*large, 3, method=m).status for m in METHODS)
    assert ((greedy == 0) & (bound == 0)).sum() > 20
    assert exact.all()
    starved = core.certify_fm(*large, 3, nodes=0).status
    assert 0 < (starved == 0).sum() < len(starved)
    assert (starved * exact >= 0).all()


def test_results_do_not_depend_on_threads_instructions_or_storage(large):
    *model, X = large
    first = core.certify_fm(*model, X.astype(bool), 3, mutable=np.arange(700) % 3 > 0)
    stored = sparse.coo_matrix(X + 1)
    stored.data -= 1  # zeros that are stored
    with core.limits(1, simd=False):
        second = core.certify_fm(*model, stored, 3, mutable=np.flatnonzero(np.arange(700) % 3))
    for a, b in zip(first, second, strict=True):
        np.testing.assert_array_equal(a, b)


def test_any_budget_and_no_instances():
    model = -1.0, np.full(300, -1.0), np.zeros((300, 2))
    found = core.certify_fm(*model, np.zeros((1, 300)), 10**12)
    assert (found.status.tolist(), found.radius.tolist()) == ([1], [10**12])
    assert core.certify_fm(*model, np.zeros((0, 300)), 2).flips.shape == (0, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[0, 2, 1]]}, "binary"),
        ({"X": [[0, np.nan, 1]]}, "binary"),
        ({"X": sparse.coo_array(([1, 1], ([0, 0], [1, 1])), (1, 3))}, "binary"),
        ({"X": [[0, 1]]}, "as many columns"),
        ({"X": [0, 1, 0]}, "2-D"),
        ({"V": np.ones((2, 3))}, "as many rows"),
        ({"V": np.full((3, 2), np.inf)}, "finite"),
        ({"w": [0, np.nan, 0]}, "finite"),
        ({"w0": np.nan}, "finite"),
        ({"w0": [1, 2]}, "one number"),
        ({"w0": "1"}, "real numbers"),
        ({"budget": -1}, "at least 0"),
        ({"budget": 1.5}, "whole number"),
        ({"method": "best"}, "method must be"),
        ({"mutable": [True, False]}, "3 entries"),
        ({"mutable": [3]}, "from 0 to 2"),
        ({"fields": [0, 0, 0]}, "two values of one field"),
        ({"fields": [0, 0, 1], "mutable": [0]}, "all the values"),
    ],
)
def test_bad_input(change, message):
    sound = {"w0": 0.5, "w": np.ones(3), "V": np.ones((3, 2)), "X": [[0, 1, 1]], "budget": 1}
    with pytest.raises(ValueError, match=message):
        core.certify_fm(**sound | change)
