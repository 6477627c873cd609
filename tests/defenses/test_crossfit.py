import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from llmrec.defenses.purification.crossfit import CrossFit, chance_ratios
from llmrec.threats.noise.misclick import Misclick


def test_the_ratio_is_that_of_the_two_densities():
    pairs, random = np.repeat([0.0, 1], [200, 800]), np.repeat([0.0, 1], [800, 200])
    assert chance_ratios(np.stack([pairs, random]))[[0, -1]] == pytest.approx([4, 0.25])


def test_misclicks_are_doubted_and_weigh_less_and_no_user_does(one_pass, parts):
    made = Misclick(rate=0.3).perturb(parts.train, 0)
    planted = made.planted[made.data.pairs["row"].to_numpy()]
    (trainer, forward), defense = one_pass("mf:dim=8", data=made.data), CrossFit(share=0.3)
    defense.train(trainer, lambda: 0)
    assert roc_auc_score(planted, defense.doubts(trainer)[0]) > 0.65
    weights, noise = defense.weigh_samples(forward, trainer), planted[forward.batch.rows]
    assert weights[noise].mean() < 0.9 * weights[~noise].mean()
    assert weights.mean() == pytest.approx(1, abs=0.03)
