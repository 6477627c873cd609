"""The headline results, with default settings, on public data."""

import pytest

import llmrec

pytestmark = pytest.mark.real_data


def cell(results, threat, defense):
    return results.summary.filter(threat=threat, defense=defense).row(0, named=True)


def test_mf_is_accurate_and_pld_wins_back_what_misclicks_cost(real):
    results = llmrec.run(data=real("ml-100k"), threats="misclick:rate=0.3", defenses="pld", seeds=1)
    assert cell(results, "none", "none")["ndcg@20"] > 0.32
    assert cell(results, "misclick:rate=0.3", "pld")["robustness_improvement"] > 0.4


def test_radaboost_finds_an_average_attack(real):
    grid = {"models": "popularity", "threats": "average:size=0.05", "defenses": "radaboost"}
    results = llmrec.run(data=real("ml-100k"), **grid, workers=1)
    assert cell(results, grid["threats"], "radaboost")["detector_auc"] > 0.95


def test_bandwagon_bites_on_beauty_and_apr_removes_most_of_it(real):
    threat = "bandwagon:popular=1"
    results = llmrec.run(data=real("amazon-beauty-2014"), threats=threat, defenses="apr", seeds=1)
    plain, defended = cell(results, threat, "none"), cell(results, threat, "apr")
    assert plain["target_hr@50"] > max(0.01, 20 * plain["target_hr@50_clean"])
    assert defended["robustness_improvement"] > 0.6
    assert defended["ndcg_kept"] > 0.97


def test_sasrec_is_accurate_on_beauty(real):
    grid = {"models": "sasrec:epochs=4", "seeds": 1}
    results = llmrec.run(data=real("amazon-beauty-2014"), **grid)
    assert cell(results, "none", "none")["ndcg@20"] > 0.035
