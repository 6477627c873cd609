import numpy as np
import polars as pl
import pytest
import torch

from llmrec.data import Dataset
from llmrec.models.base import Context
from llmrec.models.fm import FactorizationMachine
from llmrec.models.network import Batch
from llmrec.training.trainer import Trainer


@pytest.fixture
def model(parts):
    torch.manual_seed(0)
    made = FactorizationMachine(dim=4, history=3)
    made.build(parts.train)
    made.table.weight.data.normal_()
    return made


@pytest.mark.parametrize("native", [True, False])
def test_lists_follow_the_sum_over_pairs_of_features(model, parts, native):
    model.native, items = native, np.arange(parts.train.n_items)
    instances, (_, w, V) = model.instances(np.full_like(items, 5), items), model.weights()
    X = instances.toarray()
    expected = X @ w + np.einsum("ni,ij,nj->n", X, np.triu(V @ V.T, 1), X, optimize=True)
    np.testing.assert_allclose(model.evaluate(instances)[0].detach(), expected, atol=1e-4)
    assert np.ptp(model.scores(np.array([5]))[0] - expected) < 1e-4


def test_an_events_history_is_other_items_of_its_user(model, parts):
    data = parts.train
    users, items = (torch.tensor(data.pairs[name].to_numpy()).long() for name in ("user", "item"))
    forward = model.forward(Batch(users, items, items, torch.arange(len(users))))
    history = forward.instances[: len(users), -data.n_items :].toarray()
    assert not history[np.arange(len(users)), items].any()
    assert not (history & ~data.seen[users.numpy()].toarray()).any()
    np.testing.assert_array_equal(history.sum(1), np.minimum(3, data.lengths[users] - 1))


def test_a_list_reads_the_latest_items_and_follows_new_ones(model, parts):
    def history():
        return set(model.instances(np.array([0]), np.array([0]))[:, -data.n_items :].indices)

    data = parts.train
    own = data.sequences.filter(user=0)["item"].to_list()
    assert history() == set(own[-3:])
    model.follow(parts.test)
    assert history() == set([*own, *parts.test.sequences.filter(user=0)["item"]][-3:])


@pytest.mark.parametrize(("ignore", "learns"), [((), True), (("weather",), False)])
def test_context_decides_the_list(ignore, learns):
    rng = np.random.default_rng(0)
    wet = rng.random(2400) < 0.5
    events = {
        "user": np.arange(100, 400).repeat(8),
        "item": 100 + rng.integers(20, size=2400) + 20 * wet,
    }
    events |= {"time": np.arange(2400), "weather": np.where(wet, "rain", "sun")}
    data = Dataset.from_ids("weather", pl.DataFrame(events))
    torch.manual_seed(0)
    model = FactorizationMachine(dim=4, history=0, lr=0.05, ignore=ignore)
    Trainer(model, data, Context(0, lambda _: 0.0)).run(10)
    best = model.top_k(np.arange(300), 1, data.seen)[:, 0]
    assert (((best >= 20) == wet[7::8]).mean() > 0.9) == learns
