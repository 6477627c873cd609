import numpy as np

from llmrec.threats.noise.shared_account import SharedAccount


def test_pairs_of_users_each_have_both_histories(shop):
    after, before = (
        each.seen.toarray() for each in (SharedAccount(rate=0.2).perturb(shop, 0).data, shop)
    )
    merged = np.flatnonzero((after != before).any(axis=1))
    assert len(merged) == 60
    for user in merged:
        pair = (after == after[user]).all(axis=1)
        assert pair.sum() == 2
        np.testing.assert_array_equal(before[pair].any(axis=0), after[user])


def test_without_times_the_histories_are_interleaved(tours):
    made = SharedAccount(rate=1).perturb(tours, 0)
    assert made.planted[made.data.sequences["row"]].tolist() == [False, True] * len(tours)
