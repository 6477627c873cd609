from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import betabinom
from sklearn.metrics import average_precision_score, roc_auc_score

import llmrec
from llmrec.data import Dataset
from llmrec.data.synthetic import synthetic
from llmrec.defenses.detection.auto.audiences import Null, surprise
from llmrec.defenses.detection.auto.auto import Auto
from llmrec.defenses.detection.auto.signals import normal_scores, strata
from llmrec.errors import IncompatibleError
from llmrec.models.base import Context
from llmrec.registry.choice import choose

PLANTED = "size=0.03,targets=3,per_fake=2"


@pytest.fixture(scope="module")
def town():
    data = synthetic(users=2000, items=600, seed=3)
    return data.with_events(data.events.drop("behavior", "basket"))


def detect(data, **settings):
    return Auto(**settings).detect(data, Context(0, None))


def attacked(data, threat):
    return choose(threat, "threat").parts[0].create().perturb(data, 0)


@pytest.mark.parametrize("family", ["random", "bandwagon", "clone"])
@pytest.mark.parametrize("staged", [True, False])
def test_a_campaign_is_found_with_its_targets(town, family, staged):
    made = attacked(town, f"{family}:{PLANTED}")
    others = [each for each in ("random", "bandwagon", "aop", "clone") if staged or each != family]
    found = detect(made.data, families=others)
    (campaign,) = found.campaigns
    assert (set(campaign.targets), campaign.direction) == (set(made.targets), "push")
    assert average_precision_score(made.is_fake, found.scores) > 0.9
    assert found.flagged[made.is_fake].mean() > 0.8
    assert found.flagged[~made.is_fake].mean() < 0.005
    assert all("of their 3 targets" in found.reasons[user] for user in campaign.users)


def test_clicks_alone_are_enough_and_two_campaigns_stay_apart(town):
    clicks = replace(
        town.with_events(town.events.drop("rating", "time")), side=llmrec.data.SideData()
    )
    first = attacked(clicks, f"random:{PLANTED}")
    second = attacked(first.data, f"clone:{PLANTED},band=low")
    found = {frozenset(each.targets) for each in detect(second.data).campaigns}
    assert found == {frozenset(first.targets), frozenset(second.targets)}


def test_a_nuke_is_told_from_a_push(town):
    made = attacked(town, "love-hate:size=0.03,targets=1")
    (campaign,) = detect(made.data).campaigns
    assert (campaign.targets.tolist(), campaign.direction) == (made.targets.tolist(), "nuke")


def test_fakes_without_a_target_rank_high(town):
    made = attacked(town, "random:size=0.01,goal=degrade")
    scores = detect(made.data).scores
    assert (scores[made.is_fake] > np.quantile(scores, 0.95)).mean() > 0.3


def test_a_ring_of_reviewers_with_real_tastes_ranks_high(town):
    rng, frame = np.random.default_rng(0), town.to_frame()
    ring = town.user_ids[:60]
    paid = pl.DataFrame(
        {
            "user": ring[np.arange(60).repeat(15)],
            "item": [f"x{n}" for n in rng.integers(70, size=900)],
        }
    )
    data = Dataset.from_ids("ring", pl.concat([frame.drop("time"), paid.with_columns(rating=5.0)]))
    assert roc_auc_score(data.user_ids.is_in(ring.implode()), detect(data).scores) > 0.9


def fans(town, kind):
    rng, end = np.random.default_rng(0), town.events["time"].max()
    if kind == "niche":  # newcomers who keep to a corner of their own
        users = pl.Series([f"n{n}" for n in np.arange(80).repeat(8)])
        items = np.concatenate([rng.choice(30, 8, replace=False) for _ in range(80)])
    else:  # real users, who go through a series or rush to a new hit
        count, length = (80, 5) if kind == "series" else (400, 1)
        users = town.user_ids[rng.choice(town.n_users, count, replace=False).repeat(length)]
        items = np.tile(np.arange(length), count)
    added = {
        "user": users,
        "item": [f"new{n}" for n in items],
        "rating": rng.choice([3.0, 4, 5, 5], len(items)),
    }
    times = end - rng.random(len(items)) * 86_400 * (3 if kind == "hit" else 200)
    return Dataset.from_ids(
        kind, pl.concat([town.to_frame(), pl.DataFrame(added | {"time": times})])
    )


@pytest.mark.parametrize("kind", ["none", "niche", "series", "hit"])
@pytest.mark.parametrize("dropped", [[], ["rating", "time"]])
def test_fans_are_no_campaign(town, kind, dropped):
    data = town if kind == "none" else fans(town, kind)
    assert not detect(data.with_events(data.events.drop(dropped))).flagged.any()


def test_scores_compare_across_lengths(town):
    scores, long = detect(town).scores, town.lengths > np.median(town.lengths)
    assert roc_auc_score(long, scores) == pytest.approx(0.5, abs=0.05)
    lengths = np.random.default_rng(0).integers(1, 9, 4000)
    np.testing.assert_allclose(normal_scores(lengths * 1.0, strata(lengths)), 0, atol=1e-6)


def test_surprise_is_nearly_the_beta_binomial_tail_and_never_more():
    counts, size, mean, spread = np.arange(8.0, 41), 40.0, 0.1, 0.05
    exact = -betabinom.logsf(counts - 1, 40, mean * (1 / spread - 1), (1 - mean) * (1 / spread - 1))
    found = surprise(counts, size, mean, spread)
    np.testing.assert_allclose(found[:20], exact[:20], atol=0.3)
    assert (found[:20] <= exact[:20] + 1e-6).all()


def test_the_null_keeps_its_rate_and_is_not_widened_by_the_attack():
    rng = np.random.default_rng(0)
    sizes = rng.integers(5, 200, 20_000) * 1.0
    counts = rng.binomial(sizes.astype(int), rng.beta(2, 18, len(sizes)))[:, None] * 1.0
    largest = np.argsort(-sizes)[:3]
    counts[largest] = 0.9 * sizes[largest, None]
    null = Null.fit(counts, sizes)
    found = surprise(counts, sizes[:, None], null.means, null.spreads)[:, 0]
    assert found[largest].min() > 25
    assert 0.002 < (np.delete(found, largest) > np.log(100)).mean() < 0.012


def test_an_embedding_model_can_read_the_titles(town, script):
    assert not np.array_equal(detect(town, model="auto").scores, detect(town).scores)
    assert len(script.texts) == town.n_items


def test_a_small_log_is_told_so():
    with pytest.raises(IncompatibleError, match="too small to judge"):
        detect(synthetic(users=30, items=40))


@pytest.mark.real_data
def test_real_spammers_are_ranked_first(real):
    assert llmrec.detect(real("amazon-spammers")).summary["measures"]["auc"] > 0.93
