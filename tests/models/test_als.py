import itertools

import numpy as np
import torch

from llmrec.models.base import Context
from llmrec.models.solved.als import Als


def fitted(data, scores, seed=0, **settings):
    """Validation gives ``scores`` in turn."""
    scores = iter(scores)
    model, context = Als(dim=3, l2=2, alpha=4, **settings), Context(seed, lambda _: next(scores))
    model.fit(data, context)
    return *model.vectors(np.arange(data.n_users)), context.findings


def test_each_side_solves_its_weighted_least_squares(shop):
    users, items, _ = fitted(shop, itertools.count(), epochs=300, patience=100)
    events = shop.seen.toarray()
    for own, other, targets in ((users, items, events), (items, users, events.T)):
        weighted = (1 + 4 * targets)[:, None, :] * other.T
        twin = np.linalg.solve(weighted @ other + 2 * np.eye(3), weighted @ targets[:, :, None])
        np.testing.assert_allclose(own, twin[:, :, 0], atol=5e-3)


def test_it_stops_when_validation_falls_and_goes_back_to_the_best_epoch(shop):
    *stopped, findings = fitted(shop, [1, 3, 2, 9], patience=2)
    *short, _ = fitted(shop, [1], epochs=4)
    assert len(findings.epoch_seconds) == 6
    assert np.array_equal(np.vstack(stopped), np.vstack(short))


def test_a_user_without_events_gets_the_mean_users_vector(idle):
    users, *_ = fitted(idle, [1], epochs=3)
    np.testing.assert_allclose(users[0], users[1:].mean(axis=0), atol=1e-6)


def test_the_seed_matters_and_the_threads_do_not(shop, monkeypatch):
    first, other = (fitted(shop, [1], seed, epochs=2)[0] for seed in (0, 1))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    assert np.array_equal(first, fitted(shop, [1], epochs=2)[0])
    assert not np.allclose(first, other)
