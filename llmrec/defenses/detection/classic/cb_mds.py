import numpy as np
from pydantic import Field
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.linalg import eigsh

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Classic,
    by_group,
    like,
)
from llmrec.defenses.detection.features import features
from llmrec.models.base import Context, Floats, Seen
from llmrec.registry.declaration import MethodConfig, register

#: A pair with fewer co-rated items keeps that share of its correlation.
OVERLAP = 50


def similarities(ratings: Seen) -> Floats:
    """Pearson's correlation of every pair of users, weighted by their overlap."""
    powers = [like(ratings, ((ratings.data - 3) ** power).astype(np.float32)) for power in range(3)]
    found = np.empty((ratings.shape[0],) * 2, np.float32)
    for start in range(0, len(found), 256):
        one, x, xx = (
            np.ascontiguousarray(each[start : start + 256].toarray().T) for each in powers
        )
        n, own, other = powers[0] @ one, powers[0] @ x, powers[1] @ one
        spreads = (n * (powers[0] @ xx) - own**2).clip(0) * (n * (powers[2] @ one) - other**2).clip(
            0
        )
        pearson = (n * (powers[1] @ x) - own * other) / np.sqrt(
            np.where(spreads > 1e-3, spreads, np.inf)
        )
        found[:, start : start + 256] = pearson.clip(-1, 1) * np.minimum(1, n / OVERLAP)
    return found


def scaling(distances: Floats, dim: int, rng: np.random.Generator) -> Floats:
    """Classical multidimensional scaling: coordinates whose distances are nearest to these."""
    inner = -0.5 * distances**2
    inner -= inner.mean(axis=0)
    inner -= inner.mean(axis=1, keepdims=True)
    start = rng.normal(size=len(inner)).astype(inner.dtype)
    values, vectors = eigsh(inner, min(dim, len(inner) - 1), which="LA", v0=start, tol=1e-5)
    return np.asarray(vectors * np.sqrt(values.clip(0)))


@register(
    "cb-mds",
    family="detection",
    fidelity="reconstructed",
    paper="lee2012shilling",
    needs={"ratings"},
)
class ClusteredScaling(Classic):
    """Maps the users by their correlations, clusters the map, and flags a cluster of high RDMA.

    Clustering is Ward's. Only the top cluster is flagged, if its mean is a standard deviation over
    everyone's. It takes at most 12,000 users. Only the paper's abstract was at hand.
    """

    most_users = 12_000

    class Config(MethodConfig):
        dim: int = Field(10, ge=1, le=100, description="Of the map.")
        clusters: int = Field(20, ge=2, description="Where the hierarchy is cut.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        distances = 1 - similarities(data.matrix)
        np.fill_diagonal(distances, 0)
        places = scaling(distances, self.config.dim, context.rng("scaling"))
        clusters = fcluster(linkage(places, "ward"), self.config.clusters, "maxclust")
        scores = by_group(features(data.matrix, ["rdma"])[:, 0], clusters.astype(np.int64))
        return np.asarray(scores - max(0, np.unique([*scores, -np.inf])[-2]))
