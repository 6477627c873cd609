import numpy as np

from llmrec.defenses.detection.classic.dbscan import minor_clusters


def test_a_tight_group_is_pooled_and_a_lone_outlier_is_not():
    rng = np.random.default_rng(0)
    table = np.concatenate([rng.normal(9, 0.03, (30, 2)), [[-30, 0]], rng.normal(size=(300, 2))])
    pool, distances = minor_clusters(table, 5)
    assert pool[:30].all()
    assert (pool[30], distances.argmax()) == (False, 30)
    assert pool[31:].mean() < 0.3
