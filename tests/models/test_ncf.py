import numpy as np
import polars as pl
import pytest
import torch

from llmrec.data import Dataset
from llmrec.errors import TrainingError
from llmrec.models import ncf
from llmrec.models.base import Context
from llmrec.models.ncf import NeuralMatrixFactorization
from llmrec.models.network import Batch
from llmrec.registry.choice import choose
from llmrec.training.fit import fit_model
from llmrec.training.trainer import Trainer

BATCH = Batch(*torch.tensor([[0, 5], [1, 2], [3, 4], [0, 0]]))


def scrambled(data, **settings):
    torch.manual_seed(0)
    model = NeuralMatrixFactorization(dim=3, width=6, **settings)
    model.build(data)
    for parameter in model.parameters():
        parameter.data.normal_()
    return model


def fit(model, defense, data, context):
    return fit_model(choose(model, "model"), choose(defense, "defense"), data, context)


@pytest.mark.parametrize("pairs", [1, 1000])
def test_scores_are_those_of_the_unfactored_network(shop, monkeypatch, pairs):
    monkeypatch.setattr(ncf, "PAIRS", pairs)
    model = scrambled(shop)
    w = {name.removeprefix("head."): value for name, value in model.state().items()}
    p, q = np.broadcast_arrays(w["users.weight"][:7, None], w["items.weight"])
    joined = np.concatenate([p[..., 3:], q[..., 3:]], axis=-1)
    first = joined @ np.hstack([w["user.weight"], w["item.weight"]]).T + w["user.bias"]
    second = first.clip(0) @ w["hidden.weight"].T + w["hidden.bias"]
    h = w["gmf"] / np.sqrt(np.mean(w["gmf"] ** 2))
    expected = (p * q)[..., :3] @ h + second.clip(0) @ w["output"]

    np.testing.assert_allclose(model.scores(np.arange(7)), expected, atol=1e-4)
    trained = torch.stack(model.forward(BATCH).scores()).detach()
    np.testing.assert_allclose(trained, expected[[0, 5], [[1, 2], [3, 4]]], atol=1e-4)


def test_the_two_losses(shop):
    pointwise, pairwise = (
        scrambled(shop, loss=n).forward(BATCH) for n in ("pointwise", "pairwise")
    )
    positive, negative = (each.double() for each in pointwise.scores())
    likelihood = positive.sigmoid() * (-negative).sigmoid()
    torch.testing.assert_close(pointwise.losses, -likelihood.log().float())
    torch.testing.assert_close(pairwise.losses, -(positive - negative).sigmoid().log().float())


@pytest.mark.parametrize(
    ("site", "table", "rows"),
    [("user", "users", [0, 5]), ("positive", "items", [1, 2]), ("negative", "items", [3, 4])],
)
def test_a_shift_is_a_move_of_the_tables_rows(shop, site, table, rows):
    model, shift = scrambled(shop, loss="pairwise"), torch.randn(2, 9)
    forward = model.forward(BATCH)
    shifted = forward.shifted({site: shift})
    getattr(model, table).weight.data[rows] += shift
    torch.testing.assert_close(shifted, model.forward(BATCH).losses)
    assert not torch.allclose(shifted, forward.losses)


def test_the_tower_learns_tastes_that_one_gmf_number_cannot():
    """Each of six groups has its own items. A product of two numbers has only two orders."""
    pairs = [(user, item) for user in range(30) for item in range(24) if user % 6 == item % 6]
    events = pl.DataFrame(pairs, schema=["user", "item"], orient="row").cast(pl.String)
    data = Dataset.from_ids("groups", events)
    torch.manual_seed(0)
    model = NeuralMatrixFactorization(dim=1, l2=0.001, lr=0.02)
    Trainer(model, data, Context(0, lambda _: 0)).run(200)
    best = model.scores(np.arange(30)).argmax(axis=1)
    assert data.seen.toarray()[np.arange(30), best].mean() > 0.9


def test_it_beats_popularity(parts, context):
    neural, popularity = (
        context().validate(fit(name, "none", parts.train, context()))
        for name in ("ncf:dim=16,epochs=80", "popularity")
    )
    assert neural > 1.2 * popularity


def test_a_user_without_events_is_scored_as_the_mean_user(idle):
    model = scrambled(idle)
    stranger = model.scores(np.array([0]))
    model.users.weight.data[1] = model.users.weight[1:].mean(dim=0)
    np.testing.assert_allclose(stranger, model.scores(np.array([1])), atol=1e-4)


def test_weights_that_are_not_finite_fail_loudly(shop):
    model = scrambled(shop)
    model.head.output.data[0] = torch.nan
    with pytest.raises(TrainingError, match="not finite"):
        model.top_k(np.arange(2), 5, shop.seen[:2])


@pytest.mark.parametrize(
    "defense",
    [
        "apr:eps={}",
        "pamacf:eps={}",
        "pld:temperature={}",
        "adt:strength={}",
        "r1:strength={}",
        "lk-norm:strength={}",
    ],
)
def test_a_defences_strength_reaches_it(parts, context, defense):
    weak, strong = (
        fit("ncf:dim=4,epochs=4", defense.format(value), parts.train, context()).items.weight
        for value in (0.01, 0.5)
    )
    assert not torch.allclose(weak, strong, atol=1e-4)
