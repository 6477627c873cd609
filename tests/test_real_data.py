"""The headline results, on public data, with training shortened."""

import pytest

import llmrec

pytestmark = pytest.mark.real_data


def cell(results, threat, defense):
    return results.summary.filter(threat=threat, defense=defense).row(0, named=True)


def test_mf_is_accurate_and_crossfit_wins_back_what_misclicks_cost(real):
    grid = {"models": "mf:lr=0.005,patience=20", "threats": "misclick:rate=0.3", "seeds": 1}
    results = llmrec.run(data=real("ml-100k"), **grid, defenses="crossfit:share=0.5", workers=1)
    assert cell(results, "none", "none")["ndcg@20"] > 0.3
    assert cell(results, grid["threats"], "crossfit:share=0.5")["robustness_improvement"] > 0.5


def test_radaboost_finds_an_average_attack(real):
    grid = {"models": "popularity", "threats": "average:size=0.05", "defenses": "radaboost"}
    results = llmrec.run(data=real("ml-100k"), **grid, workers=1)
    assert cell(results, grid["threats"], "radaboost")["detector_auc"] > 0.95


def test_auto_finds_a_campaign_on_beauty(real):
    made = llmrec.attack(real("amazon-beauty-2014"), "bandwagon:size=0.02,targets=3,per_fake=2")
    found = llmrec.detect(made.interactions, threads=1)
    assert found.users.join(made.labels, on="user").filter(label=1)["flagged"].mean() > 0.8
    assert set(found.items["item"][:3]) == set(made.targets["item"])


def test_auto_finds_many_fakes_with_scattered_targets_on_filmtrust(real):
    measures = llmrec.detect(real("filmtrust-average-attack"), threads=1).summary["measures"]
    assert measures["recall"] > 0.95
    assert measures["false_alarms"] < 0.01
