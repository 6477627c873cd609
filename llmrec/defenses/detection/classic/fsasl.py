import numpy as np
from pydantic import Field
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Classic,
)
from llmrec.defenses.detection.classic.dbscan import Dense, minor_clusters
from llmrec.defenses.detection.classic.targets import (
    confirmed,
)
from llmrec.defenses.detection.features import eighteen, standardised
from llmrec.models.base import Context, Floats, Indices
from llmrec.registry.declaration import register

#: The users on whom features are chosen, each one's neighbours, and the embedding's length.
SAMPLE, NEIGHBORS, DIM = 300, 5, 2


def global_structure(points: Floats) -> Floats:
    """From a lasso of each point on the others, by accelerated proximal gradient."""
    inner = points @ points.T
    step = 1 / (np.linalg.norm(points, 2) ** 2 + 1e-12)
    penalty = 0.01 * abs(inner - np.diag(inner.diagonal())).max(axis=0)
    weights = ahead = np.zeros_like(inner)
    for number in range(60):
        moved = ahead + step * (inner - points @ (points.T @ ahead))
        moved -= moved.clip(-step * penalty, step * penalty)
        np.fill_diagonal(moved, 0)
        weights, ahead = moved, moved + number / (number + 3) * (moved - weights)
    residual = np.eye(len(points)) - weights
    return np.asarray(residual @ residual.T)


def _nearest(points: Floats, count: int) -> tuple[Indices, Floats]:
    squares = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(squares, np.inf)
    near = np.argsort(squares, axis=1, kind="stable")[:, :count]
    return near, np.take_along_axis(squares, near, axis=1)


def local_structure(points: Floats, mu: float) -> Floats:
    """The Laplacian of a graph in which each point shares a weight of 1 among its neighbours."""
    near, squares = _nearest(points, NEIGHBORS)
    wanted = -squares / (2 * mu)
    level = ((wanted.cumsum(axis=1) - 1) / np.arange(1, NEIGHBORS + 1)).max(axis=1, keepdims=True)
    graph = np.zeros((len(points),) * 2)
    np.put_along_axis(graph, near, (wanted - level).clip(0), axis=1)
    graph = (graph + graph.T) / 2
    return np.asarray(np.diag(graph.sum(axis=1)) - graph)


def importance(table: Floats, rounds: int) -> Floats:
    """Of each feature, to an embedding whose structure is relearned from the weighted ones."""
    squares = _nearest(table, NEIGHBORS + 1)[1]
    mu = float((NEIGHBORS * squares[:, -1] - squares[:, :-1].sum(axis=1)).mean() / 2) or 1
    points, norms = table, np.ones(table.shape[1])
    for _ in range(rounds):
        laplacian = global_structure(points) + local_structure(points, mu)
        embedding = eigh(laplacian, subset_by_index=(0, DIM - 1))[1]
        for _ in range(20):
            weights = np.linalg.solve(
                table.T @ table + np.diag(0.5 / (norms + 1e-9)), table.T @ embedding
            )
            norms = np.linalg.norm(weights, axis=1)
        points = table @ weights
    return norms


@register(
    "fsasl",
    family="detection",
    fidelity="reconstructed",
    paper="yang2017spotting",
    needs={"ratings"},
)
class AdaptiveSelection(Classic):
    """Chooses the features that keep the users' structure, and then works as dbscan does on those.

    The selector is Du and Shen's, on the 18 features of radaboost. It is quadratic in users, so it
    sees a sample of 300. The steps after it follow the paper's abstract.
    """

    class Config(Dense):
        features: int = Field(6, ge=1, le=18, description="How many are kept.")
        rounds: int = Field(10, ge=1, le=100, description="Of learning the structure.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        config, table = self.config, standardised(eighteen(data.matrix))
        sample = standardised(context.rng("sample").permutation(table)[:SAMPLE])
        kept = np.argsort(-importance(sample, config.rounds), kind="stable")[: config.features]
        return confirmed(data.matrix, *minor_clusters(table[:, kept], config.points), config.theta)
