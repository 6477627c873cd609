from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.metrics import roc_auc_score

from llmrec.data import SideData
from llmrec.defenses.detection.lorec import START, LoRec, compensate, weights_of
from llmrec.models.base import Context
from llmrec.registry.choice import choose
from llmrec.threats.heuristic.random import Random
from llmrec.training.fit import fit_model

MODEL = "sasrec:dim=16,epochs=4"


def test_compensation_conserves_trust_and_the_fourth_flag_lowers_the_weight():
    trust, fraud, weights = torch.full((10,), START), torch.eye(10)[0], []
    for _ in range(4):
        trust = compensate(trust, fraud)
        weights.append(weights_of(trust)[0].item())
    assert weights == pytest.approx([1, 1, 1, 0.2823], abs=1e-4)
    assert trust.sum().item() == pytest.approx(10 * START)
    assert torch.equal(compensate(trust, (torch.arange(10) < 4).float()), trust)


@pytest.mark.parametrize("align", [0, 1])
def test_the_language_model_acts_through_the_alignment_alone(script, trainer, align):
    def scores(shuffled):
        made, defense = trainer(MODEL), LoRec(align=align, rounds=0)
        defense.train(made, lambda: 0)
        defense.states = defense.states.roll(shuffled, 0)
        defense.learn()
        defense.learn()
        return defense.fraud()

    assert torch.equal(scores(0), scores(1)) == (align == 0)


def test_users_who_lose_trust_lose_their_say_in_the_training_that_is_kept(script, trainer):
    made, defense = trainer("sasrec:dim=16,epochs=4"), LoRec(rounds=6)
    made.active, before = [defense], made.checkpoint().weights
    defense.train(made, lambda: 0)
    torch.testing.assert_close(made.network.state_dict(), before, rtol=0, atol=0)
    batch = next(made.samples.epoch(np.random.default_rng(0)))
    weights = weights_of(defense.trust)[batch.users]
    assert weights.min() < 0.5 < 1 < weights.median()
    torch.testing.assert_close(
        made.loss(batch), (made.network.forward(batch).losses * weights).mean()
    )


def test_fakes_like_the_known_ones_are_suspected(script, tours):
    """Real users keep to the first 60 items of a larger catalogue."""
    ids = pl.concat([tours.item_ids, pl.Series([f"rare{n}" for n in range(240)])])
    titles = SideData(items=pl.DataFrame({"item": ids, "title": "a title"}))
    attacked = Random(size=0.02).perturb(replace(tours, item_ids=ids, side=titles), 0)
    choices = choose("sasrec:dim=16,epochs=2", "model"), choose("lorec:rounds=5", "defense")
    fit_model(*choices, attacked.data, context := Context(0, lambda _: 0))
    assert roc_auc_score(attacked.is_fake, context.findings.suspicions[0].scores) > 0.85


@pytest.mark.parametrize("model", ["sasrec", "gru4rec", "bert4rec"])
def test_it_scores_users_on_every_sequential_backbone(script, fit, model):
    (suspicion,) = fit("lorec:rounds=2", f"{model}:dim=8,epochs=2")[1].suspicions
    assert len(set(suspicion.scores)) > 100
