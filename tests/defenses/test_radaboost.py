import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from llmrec.data.synthetic import synthetic
from llmrec.defenses.detection.features import eighteen
from llmrec.defenses.detection.radaboost import RescaleAdaBoost, boost
from llmrec.threats.heuristic.random import Random

ROWS = np.random.default_rng(0).normal(size=(200, 3))
FAKE = ROWS.sum(axis=1) > 0.3


def test_each_round_shrinks_the_earlier_ones():
    first = boost(ROWS, FAKE, 1, u=5).weights[0]
    shrinkage = np.prod([1 - 2 / (k + 5) for k in range(2, 11)])
    assert boost(ROWS, FAKE, 10, u=5).weights[0] == pytest.approx(first * shrinkage)


def test_without_shrinkage_it_is_adaboost():
    labels, margins = np.where(FAKE, 1, -1), np.zeros(len(ROWS))
    votes = np.array([np.where(column > cut, 1, -1) for column in ROWS.T for cut in column])
    for _ in range(8):
        mass = np.exp(-labels * margins)
        errors = (votes != labels) @ mass / mass.sum()
        best = np.abs(errors - 0.5).argmax()
        margins += np.log((1 - errors[best]) / errors[best]) / 2 * votes[best]
    assert boost(ROWS, FAKE, 8, u=1e15)(ROWS) == pytest.approx(margins)


def test_it_finds_fakes_and_removes_those_it_flags(context):
    made, given = Random(size=0.05).perturb(synthetic(), 7), context()
    kept = RescaleAdaBoost().edit_data(made.data, given)
    (suspicion,) = given.findings.suspicions
    assert eighteen(made.data.matrix).shape == (made.data.n_users, 18)
    assert roc_auc_score(made.is_fake, suspicion.scores) > 0.95
    assert (
        suspicion.flagged[made.is_fake].mean()
        > 0.5
        > 0.03
        > suspicion.flagged[~made.is_fake].mean()
    )
    assert ((kept.lengths == 0) == suspicion.flagged).all()
    assert given.findings.simulated == {"random", "average", "bandwagon"}
