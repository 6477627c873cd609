import numpy as np
import polars as pl
import torch
from scipy.sparse import csr_array

from llmrec.defenses.self_supervised.mda_cf import Marginalized, corrupted_moments


def test_the_closed_forms_match_drawn_corruptions_and_are_stationary():
    rng = np.random.default_rng(0)
    features, factors = rng.integers(2, size=(30, 4)), torch.tensor(rng.normal(size=(30, 2)))
    drawn = features * (rng.random((4000, 30, 4)) < 0.7)
    scatter, moments = features.T @ features, corrupted_moments(features.T @ features, 0.7)
    np.testing.assert_allclose((drawn.mT @ drawn).mean(axis=0), moments, rtol=0.03)
    side = Marginalized(csr_array(features), 0.7, 0.2)
    side.update(factors)
    pulled = side.projection @ factors.numpy().T @ features
    side.update(factors)
    slope = 0.2 * (side.mapping @ moments - 0.7 * scatter) + side.mapping @ scatter - pulled
    np.testing.assert_allclose(slope, 0, atol=1e-4)


def test_users_without_ratings_are_told_apart_by_their_attributes(fit, parts):
    data = parts.train.with_events(parts.train.events.filter(pl.col("user") > 40))
    model, items = "rating-mf:dim=4,epochs=40,patience=40,lr=0.02", np.arange(40)
    plain, tied = (fit(name, model, data)[0] for name in ("none", "mda-cf:weight=1"))
    interests = data.user_ids.replace_strict(*data.side.users.select("user", "interest"))[:40]
    alike = (interests.to_numpy()[:, None] == interests.to_numpy()) & ~np.eye(40, dtype=bool)
    cosines = [
        np.corrcoef(each.raters.weight[items].detach())[alike].mean() for each in (plain, tied)
    ]
    assert cosines[1] > 0.3 > cosines[0]
