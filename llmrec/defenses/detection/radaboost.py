from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from llmrec.data import Dataset
from llmrec.defenses.base import Detector
from llmrec.defenses.detection.features import eighteen
from llmrec.defenses.detection.simulation import examples
from llmrec.models.base import Context, Floats
from llmrec.registry.declaration import MethodConfig, Search, register


@dataclass(frozen=True)
class Stumps:
    """F(x) is the sum of ``weights`` times +1 where the feature is above its cut, and -1 if not."""

    features: NDArray[np.int64]
    cuts: Floats
    weights: Floats

    def __call__(self, rows: Floats) -> Floats:
        votes: Floats = np.where(rows[:, self.features] > self.cuts, 1.0, -1.0)
        return votes @ self.weights


def boost(rows: Floats, fake: NDArray[np.bool_], rounds: int, u: float) -> Stumps:
    """AdaBoost in which round k first shrinks the whole ensemble by 1 - 2 / (k + u)."""
    labels = np.where(fake, 1.0, -1.0)
    order = np.argsort(rows.T, axis=1, kind="stable")
    ranked = np.take_along_axis(rows.T, order, axis=1)
    following = np.column_stack([ranked[:, 1:], ranked[:, -1]])
    can_cut = ranked < following
    can_cut[:, -1] = True  # the stump that is constant
    features, cuts, weights = np.zeros(rounds, np.int64), np.zeros(rounds), np.zeros(rounds)
    margins = np.zeros(len(rows))
    for k in range(rounds):
        kept = 1 - 2 / (k + 1 + u)
        weights *= kept
        margins *= kept
        mass = np.exp(margins.min() - margins)
        below = (labels * mass / mass.sum())[order].cumsum(axis=1)
        edges = (below[:, -1:] - 2 * below) * can_cut
        best = np.unravel_index(np.abs(edges).argmax(), edges.shape)
        error = np.clip((1 - edges[best]) / 2, 1e-10, 1 - 1e-10)  # above a half, the vote flips
        features[k], cuts[k] = best[0], (ranked[best] + following[best]) / 2
        weights[k] = np.log((1 - error) / error) / 2
        margins += weights[k] * labels * np.where(rows[:, features[k]] > cuts[k], 1, -1)
    return Stumps(features, cuts, weights)


@register(
    "radaboost",
    family="detection",
    fidelity="reconstructed",
    paper="yang2016rescale",
    needs={"ratings"},
)
class RescaleAdaBoost(Detector):
    """Boosted stumps on 18 profile features find fake users, who are left out of training.

    The classifier learns from the user's labels, or from random, average and bandwagon attacks that
    it stages on the data itself. The feature list, the shrinkage 2 / (k + u) and the defaults are
    reconstructed from an outline of the paper. Popular items are the top fifth.
    """

    learns = True

    class Config(MethodConfig):
        rounds: int = Field(200, ge=1, le=10_000, description="Stumps in the ensemble.")
        u: Annotated[float, Search(1, 1e6)] = Field(
            100, ge=1, description="Larger values shrink less; without bound it is AdaBoost."
        )

    config: Config

    def score(self, data: Dataset, context: Context) -> Floats:
        rows, kinds, _ = examples(data, context, eighteen, table := eighteen(data.matrix))
        return boost(rows, kinds > 0, self.config.rounds, self.config.u)(table)
