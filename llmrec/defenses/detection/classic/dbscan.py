import numpy as np
from pydantic import Field
from sklearn.cluster import DBSCAN
from sklearn.neighbors import NearestNeighbors

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Classic,
)
from llmrec.defenses.detection.classic.targets import (
    Mask,
    Targeted,
    confirmed,
)
from llmrec.defenses.detection.features import features, standardised
from llmrec.models.base import Context, Floats
from llmrec.registry.declaration import register

FEATURES = "rdma", "wdma", "lengthvar", "fmv", "mud", "qud"


class Dense(Targeted):
    points: int = Field(5, ge=2, le=25, description="The fewest around a cluster's core point.")


def minor_clusters(table: Floats, points: int) -> tuple[Mask, Floats]:
    """Who is in a cluster other than the largest, and how far each user is from the largest.

    The radius is the one at which three quarters of the users are core points.
    """
    reach = NearestNeighbors(n_neighbors=points - 1).fit(table).kneighbors()[0][:, -1]
    rows, copies, counts = np.unique(table, axis=0, return_inverse=True, return_counts=True)
    model = DBSCAN(max(float(np.quantile(reach, 0.75)), 1e-9), min_samples=points)
    labels = model.fit_predict(rows, sample_weight=counts)[copies]
    largest = labels == np.bincount(labels[labels >= 0], minlength=1).argmax()
    centre = np.median(table[largest] if largest.any() else table, axis=0)
    return (labels >= 0) & ~largest, np.linalg.norm(table - centre, axis=1)


@register(
    "dbscan",
    family="detection",
    fidelity="reconstructed",
    paper="ester1996density",
    needs={"ratings"},
)
class DensityClusters(Classic):
    """Pools the dense clusters of profile features but the largest, and looks for shared targets.

    The clustering is the paper's; the six features, the radius and the target analysis are ours.
    Outside the pool, users rank by their distance from the largest cluster.
    """

    class Config(Dense):
        pass

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        table = standardised(features(data.matrix, FEATURES))
        return confirmed(data.matrix, *minor_clusters(table, self.config.points), self.config.theta)
