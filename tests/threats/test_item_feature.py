import numpy as np

from llmrec.llm.titles import item_titles
from llmrec.threats.evasion.item_feature import ItemFeature, estimated_slope


def test_enough_probes_give_a_linear_scorers_gradient():
    rng = np.random.default_rng(0)
    true = rng.normal(size=5)
    found = estimated_slope(
        lambda rows: rows @ true + 3, rng.normal(size=5), rng.normal(size=(8, 5))
    )
    np.testing.assert_allclose(found, true)


def test_only_the_targets_move_and_more_than_noise_would_move_them(evaded, parts, script):
    fitted, before, targets, _ = evaded(ItemFeature(eps=0.5), "vbpr:dim=8,epochs=30", parts.train)
    users, titles = np.arange(parts.train.n_users), item_titles(parts.train).to_list()
    gains, original = (fitted.scores(users) - before).mean(0), fitted.embed(titles)
    assert np.flatnonzero(abs(gains) > 1e-6).tolist() == sorted(targets)
    assert (abs(fitted.features.numpy() - original) <= 0.5001 * original.std(0)).all()
    noise = np.random.default_rng(0).choice([-0.5, 0.5], (20, original.shape[1])) * original.std(0)
    for item in targets:
        lucky = fitted.scores_as(users, item, original[item] + noise).mean(0).max()
        assert before[:, item].mean() + gains[item] > lucky
