import numpy as np
from scipy.sparse import csr_array

from llmrec.defenses.detection.classic.cobafi import CoBaFi, log_chances


def test_a_divisive_item_is_u_shaped_and_identical_fakes_share_a_cluster():
    rng = np.random.default_rng(0)
    ratings = (3 + rng.normal(0, 0.6, (120, 40))).round().clip(1, 5)
    ratings[:20] = rng.choice([1, 5], 40)
    ratings[:, 0] = rng.choice([1, 5], 120)
    *_, (users, items) = CoBaFi(dim=4, epochs=30).sweeps(csr_array(ratings), rng)
    chances = np.exp(log_chances(users.vectors[20:], items.vectors[[0] * 100])).mean(axis=1)
    assert min(chances[0], chances[4]) > 3 * chances[2]
    cluster = np.bincount(users.clusters[:20]).argmax()
    assert (np.flatnonzero(users.clusters == cluster) < 20).mean() > 0.9
