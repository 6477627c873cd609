from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch

from llmrec import Defense, register
from llmrec.errors import IncompatibleError, TrainingError
from llmrec.models.lightgcn import LightGCN
from llmrec.models.mf import MatrixFactorization
from llmrec.registry.choice import Choice, Part, choose
from llmrec.testing import isolated
from llmrec.training.fit import fit_model
from llmrec.training.hooks import Hooks
from llmrec.training.search import climb
from llmrec.training.trainer import Trainer


@pytest.fixture
def train(parts, context):
    def run(*hooks, model=MatrixFactorization, native=True, validate=None, **settings):
        torch.manual_seed(0)
        given = replace(context(), validate=validate) if validate else context()
        trainer = Trainer(model(**{"dim": 8, "epochs": 5} | settings), parts.train, given, native)
        trainer.fit(hooks)
        return trainer

    return run


@pytest.fixture
def declare():
    with isolated():
        yield lambda base, **about: Part(register("scratch", **about)(base), {})


def hook(**methods):
    return type("Hook", (Hooks,), methods)()


def weights(trainer):
    return trainer.network.items.weight.detach()


def test_rust_and_pytorch_train_the_same_model(train):
    torch.testing.assert_close(weights(train()), weights(train(native=False)), atol=1e-5, rtol=1e-3)


def test_training_stops_and_returns_to_the_best_epoch(train):
    scores, seen = iter([0.1, 0.3, 0.2, 0.25, 0.9]), []

    def validate(model):
        seen.append(model.items.weight.detach().clone())
        return next(scores)

    trainer = train(epochs=100, patience=10, validate=validate)
    assert (len(seen), trainer.epoch) == (4, 10)
    assert torch.equal(weights(trainer), seen[1])


def test_a_judge_chooses_the_checkpoint(train):
    assert train(hook(judge=lambda self, score, trainer: -trainer.epoch), epochs=20).epoch == 5


def test_a_loss_that_is_not_finite_fails_loudly(train):
    with pytest.raises(TrainingError, match="nan in epoch 1"):
        train(hook(wrap_loss=lambda self, losses, forward, trainer: losses * np.nan))


def test_hooks_compose_from_left_to_right(parts, context, declare):
    calls = []

    def spy(name):
        def method(self, *arguments, **keywords):
            calls.append((name, self.config.tag))
            return getattr(Hooks, name)(self, *arguments, **keywords)

        return method

    class Config(Defense.Config):
        tag: int

    order = "edit_data wrap_fit pretrain train choose_samples step wrap_loss weigh_samples"
    order = [*order.split(), "end_epoch", "judge", "refine"]
    method = declare(
        type("Spy", (Defense,), {"Config": Config} | {n: spy(n) for n in order})
    ).method
    both = Choice("", (Part(method, {"tag": 1}), Part(method, {"tag": 2})))
    fit_model(choose("mf:epochs=1,batch=9999", "model"), both, parts.train, context())
    around = [(name, tag) for tag in (1, 2) for name in order[:2]]
    assert calls == around + [(name, tag) for name in order[2:] for tag in (1, 2)]


def test_a_weight_of_zero_takes_a_user_out_of_the_loss(train):
    silent = hook(weigh_samples=lambda self, forward, trainer: forward.batch.users != 0)
    start = train(hook(step=lambda *_, **__: None)).network.users.weight
    users = train(silent, l2=0).network.users.weight
    assert torch.equal(users[0], start[0])
    assert not torch.equal(users[1], start[1])


def test_row_ids_name_the_sampled_pairs_and_data_can_be_replaced(train):
    users = []

    def choose_samples(self, batch, trainer):
        pairs = trainer.data.pairs[batch.rows.numpy()]
        assert pairs["user"].to_list() == batch.users.tolist()
        assert pairs["item"].to_list() == batch.positives.tolist()
        assert not trainer.data.seen.toarray()[batch.users.numpy(), batch.negatives.numpy()].any()
        users.append(batch.users.max())
        return batch

    def end_epoch(self, trainer):
        trainer.replace_data(
            trainer.data.with_events(trainer.data.events.filter(pl.col("user") < 9))
        )

    train(hook(choose_samples=choose_samples, end_epoch=end_epoch))
    assert users[0] > 9 > users[-1]


def test_a_graph_model_trains_on_the_transformed_graph(train):
    def on_graph(*hooks):
        return weights(train(*hooks, model=LightGCN, layers=1))

    emptied = on_graph(hook(transform_graph=lambda self, graph, _: graph * 0))
    assert not torch.allclose(on_graph(), emptied, atol=1e-3)
    assert torch.equal(on_graph(hook(transform_graph=lambda self, graph, _: graph * 1)), on_graph())


def test_a_hook_of_the_loop_implies_its_need(declare):
    quiet = declare(type("Quiet", (Defense,), {"end_epoch": lambda self, trainer: None}))
    assert quiet.method.about.needs == {"losses"}


def test_needing_autograd_gives_second_derivatives(parts, context, declare):
    class Curvature(Defense):
        def wrap_loss(self, losses, forward, trainer):
            table = trainer.network.items.weight
            (slope,) = torch.autograd.grad(losses.sum(), table, create_graph=True)
            return losses + slope.square().sum()

    defense = Choice("", (declare(Curvature, needs={"autograd"}),))
    plain, bent = (
        fit_model(choose("mf:epochs=2", "model"), each, parts.train, context()).items.weight
        for each in (Choice("none"), defense)
    )
    assert not torch.allclose(plain, bent, atol=1e-4)
    with pytest.raises(IncompatibleError, match=r"It runs on: .*mf"):
        fit_model(choose("popularity", "model"), defense, parts.train, context())


@pytest.mark.parametrize(
    ("peak", "tried"), [(3, [3, 4, 2]), (5, [3, 4, 5, 6]), (0, [3, 4, 2, 1, 0])]
)
def test_a_search_climbs_to_the_peak_from_one_start(train, peak, tried):
    trainer, attempts = train(), []

    def attempt(value):
        attempts.append((value, trainer.epoch))
        trainer.run(value + 1)
        return -abs(value - peak)

    assert climb(trainer, range(7), attempt) == (peak, 0)
    assert attempts == [(value, 5) for value in tried]
    assert trainer.epoch == 5 + peak + 1
