from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.metrics import roc_auc_score

from llmrec.data import SideData
from llmrec.defenses.detection.fraud_head import fraud_loss, mixed_batches
from llmrec.defenses.detection.llm4dec import LLM4Dec
from llmrec.threats.heuristic.random import Random


def test_the_loss_weighs_fraudsters_and_adds_the_entropy_of_the_others():
    logits, known = torch.tensor([0.2, 0.8]).logit(), torch.tensor([False, True])
    entropy = -0.2 * np.log(0.2) - 0.8 * np.log(0.8)
    expected = (-np.log(0.8) + 0.5 * entropy - 3 * np.log(0.8)) / 2
    assert fraud_loss(logits, known, 0.5, 3).item() == pytest.approx(expected)


def test_each_batch_has_its_share_of_the_fraudsters():
    known = torch.arange(1650) % 11 == 0
    batches = list(mixed_batches(known))
    assert sorted(torch.cat(batches).tolist()) == list(range(1650))
    assert [int(known[rows].sum()) for rows in batches] == [50, 50, 50]


def test_it_finds_fakes_through_their_titles_alone(script, shop, context):
    attacked = Random(size=0.05).perturb(shop, 0)

    def found(titles):
        items = shop.item_ids.to_frame("item").with_columns(title=titles)
        data = replace(attacked.data, side=SideData(items=items))
        kept = LLM4Dec(width=32, noise=1).edit_data(data, given := context())
        (suspicion,) = given.findings.suspicions
        np.testing.assert_array_equal(kept.lengths == 0, suspicion.flagged)
        return roc_auc_score(attacked.is_fake, suspicion.scores)

    rare = shop.popularity < np.median(shop.popularity)
    assert found(pl.Series(np.where(rare, "obscure", "famous"))) > 0.9
    assert found(pl.lit("the same")) == pytest.approx(0.5, abs=0.15)


def test_noise_keeps_it_from_learning_that_a_campaign_is_genuine():
    torch.manual_seed(0)
    states, rows = torch.randn(1500, 200), torch.arange(1500)
    known, fake = rows < 200, rows >= 1460
    states[known | fake, :40] += 0.7
    states[fake, 40:50] += 2  # what their targets have in common

    def auc(noise):
        logits = LLM4Dec(width=32, noise=noise).classify(states, known)
        return roc_auc_score(fake[~known], logits[~known])

    assert auc(4) > max(0.95, auc(0) + 0.05)


def test_without_an_order_the_rows_order_does_not_reach_the_prompt(shop):
    events = shop.events.drop("time")
    backwards = events.reverse().with_columns(row=events["row"])
    first, second = (LLM4Dec(items=4).histories(shop.with_events(e)) for e in (events, backwards))
    assert first.equals(second)
    assert first["titles"].list.len().max() == 4


def test_on_a_small_log_it_flags_plain_fakes_and_few_others(script, shop, context):
    attacked, rare = (
        Random(size=0.05).perturb(shop, 0),
        shop.popularity < np.median(shop.popularity),
    )
    items = shop.item_ids.to_frame("item").with_columns(title=np.where(rare, "obscure", "famous"))
    data = replace(attacked.data, side=SideData(items=items))
    flagged = LLM4Dec(width=32, noise=1).detect(data, context()).flagged
    assert flagged[attacked.is_fake].mean() > 0.3
    assert flagged[~attacked.is_fake].mean() < 0.03
