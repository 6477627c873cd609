import numpy as np

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Classic,
)
from llmrec.defenses.detection.classic.targets import (
    Mask,
    Targeted,
    confirmed,
    upper_cluster,
)
from llmrec.defenses.detection.features import features, standardised
from llmrec.models.base import Context, Floats
from llmrec.registry.declaration import register


def pool(table: Floats) -> Mask:
    """Those who are in the upper cluster of every feature."""
    return np.asarray(np.all([upper_cluster(column) for column in table.T], axis=0))


@register(
    "der-tia",
    family="detection",
    fidelity="reconstructed",
    paper="zhou2014abnormal",
    needs={"ratings"},
)
class DeRTIA(Classic):
    """Pools the users who are high in both RDMA and DegSim', and flags those who share a target.

    High is the upper of two means. DegSim' is taken for each rating level, with the cosine. Within
    the pool and outside it, users rank by the lower of the two features, standardised.
    """

    class Config(Targeted):
        pass

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        table = standardised(features(data.matrix, ["rdma", "per-level"]))
        return confirmed(data.matrix, pool(table), table.min(axis=1), self.config.theta)
