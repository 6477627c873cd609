from typing import Any

import numpy as np
from pydantic import Field
from scipy.sparse.linalg import LinearOperator, svds

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Classic,
    highest,
)
from llmrec.models.base import Context, Floats, Seen
from llmrec.registry.declaration import MethodConfig, register


def loadings(ratings: Seen, components: int, rng: np.random.Generator) -> Floats:
    """Each user's squared loadings, summed. Rows are z-scored with 0 for no rating."""
    items = ratings.shape[1]
    means = ratings.sum(axis=1) / items
    spreads = np.sqrt((ratings.power(2).sum(axis=1) / items - means**2).clip(0))
    scales = (spreads > 1e-6) / np.maximum(spreads, 1e-6)
    scored: Any = LinearOperator(
        ratings.shape,
        lambda v: scales * (ratings @ v.ravel() - means * v.sum()),
        lambda u: ratings.T @ (scales * u.ravel()) - means @ (scales * u.ravel()),
        dtype=np.float64,
    )
    if not scales.any():
        return np.ones(len(scales))
    left = svds(scored, components, v0=rng.normal(size=min(ratings.shape)))[0]
    return np.where(scales > 0, np.square(left).sum(axis=1), 1)


@register("pca", family="detection", fidelity="checked", paper="mehta2009unsupervised")
class PCASelectUsers(Classic):
    """Flags the users who load least on the principal components of the users.

    The paper is told how many fakes there are. Here a fixed share is flagged, in a clean log too.
    Fillers that are drawn from the popular items escape it.
    """

    class Config(MethodConfig):
        components: int = Field(3, ge=1, le=9, description="The paper suggests 3 to 5.")
        share: float = Field(0.05, gt=0, lt=1, description="Of the users, flagged in any log.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        found = loadings(data.matrix, self.config.components, context.rng("pca"))
        return highest(-np.log(found + 1e-300), self.config.share)
