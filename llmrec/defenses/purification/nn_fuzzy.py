import numpy as np
from pydantic import Field

from llmrec.data import Dataset
from llmrec.defenses.purification.correction import Correction, predict
from llmrec.models.base import Floats, Indices
from llmrec.registry.declaration import MethodConfig, register


def _profiles(groups: Indices, memberships: Floats) -> Floats:
    sums = np.column_stack([np.bincount(groups, each) for each in memberships.T])
    return np.asarray(sums[groups] / np.bincount(groups)[groups, None])


@register(
    "nn-fuzzy",
    family="purification",
    fidelity="reconstructed",
    paper="yera2016fuzzy",
    needs={"ratings"},
    baseline="rating-mf",
)
class FuzzyNoise(Correction):
    """Moves a rating towards its prediction by as much as it is at odds with its user and item.

    Ratings are partly low, medium and high, and a user's or an item's profile is the mean of those
    memberships, sharpened. Where the two profiles are close and the rating is at a Manhattan
    distance m > 1 from the nearer, it moves the share m - 1 of the way to what Pearson neighbours
    predict. The steps are from memory of the paper.
    """

    class Config(MethodConfig):
        sharpen: float = Field(0.35, ge=0, lt=1, description="Memberships below this become 0.")
        alike: float = Field(1, ge=0, description="The most distance between the two profiles.")
        neighbors: int = Field(60, ge=1, description="Users who predict a rating.")

    config: Config

    def revise(self, data: Dataset) -> Floats:
        ratings, least = data.matrix.data.copy(), self.config.sharpen
        places = 2 * (ratings - ratings.min()) / (np.ptp(ratings) or 1)
        memberships = np.maximum(0, 1 - abs(places[:, None] - np.arange(3)))
        profiles = (
            _profiles(each, memberships)
            for each in (data.owners, data.matrix.indices.astype(np.int64))
        )
        own, user, item = (
            np.maximum(0, (x - least) / (1 - least)) for x in (memberships, *profiles)
        )
        nearer = np.minimum(abs(user - own).sum(axis=1), abs(item - own).sum(axis=1))
        degrees = (nearer - 1).clip(0, 1) * (abs(user - item).sum(axis=1) < self.config.alike)
        suspects = np.flatnonzero(degrees > 1e-9)
        guesses = predict(data, suspects, self.config.neighbors)
        ratings[suspects] += degrees[suspects] * (guesses - ratings[suspects])
        return ratings
