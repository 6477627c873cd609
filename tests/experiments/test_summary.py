import numpy as np
import polars as pl
import pytest
from scipy import stats

from llmrec.experiments.row import SCHEMA
from llmrec.experiments.summary import summarize, with_improvement
from llmrec.experiments.verdict import verdicts

CLEAN = np.array([0.001, 0.002, 0.003])


def rows(arms, retrained=CLEAN, attack=True):
    """``arms`` maps a defence to its target HR by seed, and its NDCG."""
    made = [
        {"data": "d", "model": "mf", "threat": "t", "defense": defense, "seed": seed}
        | {"status": "ok", "attack": attack, "fakes": 10, "target_hr@50": float(hr)}
        | {"target_hr@50_clean": CLEAN[seed], "target_hr@50_retrained": retrained[seed]}
        | {"ndcg@20": ndcg, "ndcg@20_clean": 0.3, "ndcg@20_retrained": 0.301}
        | {"ndcg@20_popularity": 0.1}
        for defense, (rates, ndcg) in arms.items()
        for seed, hr in enumerate(rates)
    ]
    return pl.DataFrame(made, SCHEMA)


def test_intervals_and_corrected_paired_tests_match_scipy():
    plain = np.array([0.10, 0.13, 0.11])
    others = {"a": [0.05, 0.09, 0.04], "b": [0.02, 0.05, 0.031], "c": [0.051, 0.09, 0.04]}
    table = summarize(rows({"none": (plain, 0.3)} | {k: (v, 0.27) for k, v in others.items()}))
    a, b, c = (stats.ttest_rel(each, plain).pvalue for each in others.values())
    assert b < a < c < 2 * a
    assert table["p_robustness"].to_list() == pytest.approx([None, 2 * a, 3 * b, 2 * a])
    high = stats.ttest_1samp(plain, 0).confidence_interval().high
    assert table["target_hr@50_ci"][0] == pytest.approx(high - plain.mean())
    assert table["robustness_improvement"][1] == pytest.approx(1 - 0.058 / (plain.mean() - 0.002))
    ratio, effect = table["robustness_improvement"][1], plain - CLEAN
    residuals = stats.ttest_1samp((plain - others["a"] - ratio * effect) / effect.mean(), 0)
    assert table["robustness_improvement_ci"][1] == pytest.approx(
        residuals.confidence_interval().high
    )
    assert table["ndcg_kept"][1] == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("attacked", "retrained"),
    [(CLEAN + 0.0005, CLEAN), (CLEAN + 0.01, CLEAN + 0.008), ([0.3, 0.3, 0.002], CLEAN)],
)
def test_a_threat_that_did_not_bite_ranks_no_defence(attacked, retrained):
    table = rows({"none": (attacked, 0.3), "a": (CLEAN, 0.3)}, retrained)
    (verdict,) = verdicts(summarize(table))
    assert (verdict.bit, verdict.best) == (False, None)
    assert "did not bite" in verdict.text
    assert "size" in verdict.text
    assert with_improvement(table)["robustness_improvement"].is_null().all()


def test_a_collapsed_model_is_not_the_winner():
    arms = {"none": (CLEAN + 0.1, 0.3), "dead": (CLEAN, 0.05), "fair": (CLEAN + 0.04, 0.3)}
    (verdict,) = verdicts(summarize(rows(arms)))
    assert verdict.best == "fair"
    assert "removes 60% of the rise and keeps 100%" in verdict.text


def test_noise_is_judged_by_accuracy_and_one_seed_is_too_few():
    table = rows({"none": (CLEAN[:1], 0.2), "a": (CLEAN[:1], 0.275)}, attack=False)
    (verdict,) = verdicts(summarize(table))
    assert "wins back 75% of the loss (1 seed: too few to tell)" in verdict.text
    assert with_improvement(table)["robustness_improvement"][1] == pytest.approx(0.75)
