import numpy as np
import polars as pl
import pytest
import torch

from llmrec.models.mf import MatrixFactorization
from llmrec.models.network import Batch
from llmrec.registry.choice import choose
from llmrec.training.fit import fit_model

NONE = choose("none", "defense")


def test_the_loss_is_bpr_with_a_penalty_on_each_triple(shop):
    model = MatrixFactorization(dim=1, l2=0.1)
    model.build(shop)
    model.users.weight.data[0], model.items.weight.data[:2] = 2, torch.tensor([[3.0], [1.0]])
    forward = model.forward(Batch(*torch.tensor([[0], [0], [1], [0]])))
    assert forward.losses.item() == pytest.approx(np.log1p(np.exp(-4)))
    assert forward.penalty.item() == pytest.approx(0.05 * (4 + 9 + 1))


def test_it_learns_tastes_that_popularity_cannot(parts, context):
    mf, popularity = (
        context().validate(fit_model(choose(name, "model"), NONE, parts.train, context()))
        for name in ("mf:lr=0.01", "popularity")
    )
    assert mf > 1.3 * popularity


def test_a_user_without_events_gets_the_mean_users_vector(parts, context):
    data = parts.train.with_events(parts.train.events.filter(pl.col("user") != 0))
    model = fit_model(choose("mf:epochs=5", "model"), NONE, data, context())
    vectors, _ = model.vectors(np.arange(data.n_users))
    np.testing.assert_allclose(vectors[0], vectors[1:].mean(axis=0), atol=1e-7)
