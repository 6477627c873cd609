import numpy as np

from llmrec.defenses.detection.classic import fsasl


def test_the_features_that_hold_clusters_are_kept_and_the_graph_adapts(monkeypatch):
    rng, graphs, plain = np.random.default_rng(0), [], fsasl.local_structure
    groups = rng.integers(3, size=150)
    table = np.column_stack(
        [rng.normal(size=(150, 10)), np.eye(3)[groups] + rng.normal(0, 0.05, (150, 3))]
    )
    monkeypatch.setattr(fsasl, "local_structure", lambda *a: graphs.append(plain(*a)) or graphs[-1])
    norms = fsasl.importance((table - table.mean(axis=0)) / table.std(axis=0), 10)
    assert set(np.argsort(-norms)[:3]) == {10, 11, 12}
    across = [-graph[groups[:, None] != groups].sum() for graph in graphs]
    assert across[-1] < across[0] / 2
