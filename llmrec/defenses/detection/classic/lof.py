from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from sklearn.neighbors import LocalOutlierFactor

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Classic,
    Directed,
)
from llmrec.defenses.detection.classic.dbscan import FEATURES
from llmrec.defenses.detection.features import features, standardised
from llmrec.models.base import Context, Floats
from llmrec.registry.declaration import register

#: The most distances that ``auto`` keeps.
DISTANCES = 20_000_000


def factors(table: Floats, neighbors: int) -> Floats:
    """Each row's neighbours' density over its own. Equal rows count once."""
    rows, copies = np.unique(table, axis=0, return_inverse=True)
    if len(rows) < 2:
        return np.ones(len(table))
    model = LocalOutlierFactor(min(neighbors, len(rows) - 1)).fit(rows)
    return np.asarray(-model.negative_outlier_factor_[copies])


@register(
    "lof", family="detection", fidelity="reconstructed", paper="breunig2000lof", needs={"ratings"}
)
class LocalOutliers(Classic):
    """Flags users whose profile features lie in sparser surroundings than their neighbours' do.

    A tight group that is larger than the neighbourhood looks normal, so the default is wide. The
    factor is the paper's; the six features and the threshold of 1.5 are ours.
    """

    class Config(Directed):
        neighbors: Annotated[int, Field(ge=1, le=5000)] | Literal["auto"] = Field(
            "auto", description="auto: a sixth of the users, or fewer in a large log."
        )

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        usual = max(5, min(data.n_users // 6, DISTANCES // data.n_users))
        neighbors = usual if self.config.neighbors == "auto" else self.config.neighbors
        return factors(standardised(features(data.matrix, FEATURES)), neighbors) - 1.5
