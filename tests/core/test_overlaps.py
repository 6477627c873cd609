import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from llmrec import core

PROFILES = arrays(bool, st.tuples(st.integers(1, 40), st.integers(1, 9)), fill=st.nothing())


@given(PROFILES, st.floats(0, 1))
def test_peers_are_the_best_counted_rows_by_cosine(rows, share):
    counted, weights = round(share * len(rows)), 1 + np.arange(rows.shape[1]) / 7
    ids, shared = core.peers(sparse.csr_array(rows), weights, 3, counted=counted)
    common = (rows * weights) @ rows.T
    cosines = common / np.sqrt(np.maximum(common.diagonal(), 1))
    np.fill_diagonal(cosines, 0)
    expected = -np.sort(-np.pad(cosines[:, :counted], ((0, 0), (0, 3))))[:, :3]
    np.testing.assert_allclose(np.take_along_axis(cosines, ids, 1) * (ids >= 0), expected)
    np.testing.assert_allclose(shared, np.take_along_axis(common, ids, 1) * (ids >= 0))


@pytest.mark.parametrize("seed", range(10))
def test_lifts_are_those_among_the_other_counted_rows(seed):
    rng = np.random.default_rng(seed)
    rows = rng.random((120, 30)) < 0.06
    rows[:, 1] |= rows[:, 0]
    found, lengths = core.pair_lifts(sparse.csr_array(rows), counted=100), rows[:100].sum(1)
    chance = (lengths * (lengths - 1)).sum() / lengths.sum() ** 2
    for entry, (row, item) in enumerate(np.argwhere(rows)):
        others = rows[:100][np.arange(100) != row].astype(int)
        partners, sizes = np.setdiff1d(np.flatnonzero(rows[row]), item), others.sum(0)
        both, expected = (
            others[:, item] @ others[:, partners],
            chance * sizes[item] * sizes[partners],
        )
        tight = (
            (both >= 5)
            & (both >= 5 * expected)
            & (both >= 0.3 * np.minimum(sizes[item], sizes[partners]))
        )
        lifts = np.log((both + 0.5) / (expected + 0.5))[~tight]
        wanted = (lifts.mean(), lifts.max()) if len(lifts) else (np.nan, np.nan)
        np.testing.assert_allclose(
            [each[entry] for each in found.values()], [*wanted, tight.sum()], atol=1e-12
        )


def test_an_item_that_everyone_has_costs_no_square():
    """Its 400,000 users have 80 billion pairs."""
    users = np.arange(400_000)
    items = np.column_stack([0 * users, 1 + users // 2]).ravel()
    matrix = sparse.csr_array((np.ones(len(items)), (users.repeat(2), items)))
    assert (core.peers(matrix, np.ones(matrix.shape[1]), 1)[0][:, 0] == users ^ 1).all()
    assert np.isfinite(core.pair_lifts(matrix)["mean"]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: core.peers(m, [1], 1), "one weight"),
        (lambda m: core.peers(m, [1, np.nan], 1), "positive and finite"),
        (lambda m: core.peers(m, [1, 1], 0), "at least 1"),
        (lambda m: core.pair_lifts(m, tight="a"), "at least 0"),
        (lambda m: core.pair_lifts(m, counted=3), "at most"),
        (lambda m: core.pair_lifts(m, tight=-1), "at least 0"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(sparse.eye_array(2))
