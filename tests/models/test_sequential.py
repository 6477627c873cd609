"""What the sequential models have in common."""

import numpy as np
import polars as pl
import pytest
import torch

import llmrec
from llmrec.models.base import Context
from llmrec.registry.choice import choose
from llmrec.training.fit import fit_model
from llmrec.training.trainer import Trainer

SMALL = "dim=32,dropout=0.1,batch=128"


def accuracy(data, model):
    return llmrec.run(data=data, models=model, seeds=1, workers=1).table["ndcg@20"][-1]


@pytest.mark.parametrize("model", ["sasrec:epochs=12", "gru4rec:epochs=12", "bert4rec:epochs=25"])
def test_it_learns_the_direction_from_a_history_that_ends_with_the_validation_item(tours, model):
    """Knowing the set of items, or the last alone, leaves two candidates: at most 0.82."""
    assert accuracy(tours, f"{model},{SMALL}") > 0.9


def test_later_events_change_lists_and_survive_saving(tours, tmp_path):
    served = llmrec.fit(tours, f"sasrec:epochs=2,{SMALL}", out=tmp_path)
    np.testing.assert_array_equal(served.model.histories.lengths, tours.lengths)
    assert llmrec.load_model(tmp_path).recommend().equals(served.recommend())


def test_a_user_whom_a_detector_removed_is_served_from_their_own_history(tours, plugin):
    @llmrec.register("first-user")
    class FirstUser(llmrec.Detector):
        def score(self, data, context):
            return np.arange(data.n_users) == 0

    choices = choose("sasrec:dim=8,epochs=1", "model"), choose("first-user", "defense")
    own = tours.events.filter(pl.col("user") == 0)["item"].to_list()
    histories = fit_model(*choices, tours, Context(0, lambda _: 0)).histories
    assert histories.items[: histories.starts[1]].tolist() == own


@pytest.mark.parametrize("loss", ["softmax", "bce"])
def test_the_loss_is_the_stated_one_on_either_path(parts, context, loss):
    model = choose(f"sasrec:dim=8,loss={loss},negatives=30", "model").parts[0].create()
    trainer = Trainer(model, parts.train, context(), native=False)
    trainer.run(2)
    batch = next(trainer.samples.epoch(np.random.default_rng(0)))
    forward = model.forward(batch)
    scores = forward.sites()["user"] @ model.items.weight.T
    true, false = (scores.gather(1, each[:, None])[:, 0] for each in batch[1:3])
    torch.testing.assert_close(forward.scores(), (true, false))
    seen = torch.tensor(parts.train.seen[batch.users.numpy()].toarray())[:, batch.rivals.items]
    rivals = (scores[:, batch.rivals.items].exp() * ~seen).sum(1)
    chance = true.exp() / (true.exp() + rivals)
    chance = chance if loss == "softmax" else true.sigmoid() * (-false).sigmoid()
    torch.testing.assert_close(forward.losses, -chance.log())

    repeated = torch.arange(len(true)).tile(3)
    torch.testing.assert_close(model.forward(batch.take(repeated)).losses, forward.losses[repeated])
    (expected,) = torch.autograd.grad(forward.losses.mean(), model.items.weight)
    model.native = True
    model.forward(batch).losses.mean().backward()
    assert (model.items.weight.grad - expected).norm() < 0.03 * expected.norm()


@pytest.mark.parametrize("model", ["sasrec:dim=8,epochs=6", "lightgcn:dim=8,epochs=15"])
@pytest.mark.parametrize(
    "defense",
    [
        "apr:eps=0.1",
        "pamacf:eps=0.1",
        "r1:strength=10",
        "adt:strength=0.1",
        "pld:temperature=1",
        "lk-norm:strength=0.1",
    ],
)
def test_defences_act_on_every_backbone_through_the_same_hooks(parts, context, model, defense):
    plain, defended = (
        fit_model(choose(model, "model"), choose(name, "defense"), parts.train, context())
        for name in ("none", defense)
    )
    assert not torch.allclose(plain.items.weight, defended.items.weight, atol=1e-4)
    assert context().validate(defended) > 0.7 * context().validate(plain)


def test_data_without_order_is_skipped_with_the_reason(shop):
    unordered = shop.with_events(shop.events.drop("time"))
    assert "ordered histories" in llmrec.dry_run(data=unordered, models="sasrec")["message"][0]
