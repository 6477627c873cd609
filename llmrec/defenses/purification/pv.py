import numpy as np
from pydantic import Field

from llmrec.data import Dataset
from llmrec.defenses.purification.correction import Correction, predict
from llmrec.models.base import Floats, Indices
from llmrec.registry.declaration import MethodConfig, register


def leaning(groups: Indices, classes: Indices) -> Indices:
    """For each rating, the class that holds half of its group's ratings; or -1 if none does."""
    counts = np.bincount(groups * 3 + classes, minlength=3 * groups.max() + 3).reshape(-1, 3)
    return np.where(2 * counts.max(axis=1) >= counts.sum(axis=1), counts.argmax(axis=1), -1)[groups]


@register(
    "pv",
    family="purification",
    fidelity="reconstructed",
    paper="toledo2015correcting",
    needs={"ratings"},
    baseline="rating-mf",
)
class PreferenceClasses(Correction):
    """Corrects a rating that goes against both its user's habit and its item's.

    Ratings are weak, average or strong: below 2, below 4, or the rest on a scale of 1 to 5. Where
    a user and an item lean to one class and their rating is in another, Pearson neighbours predict
    it. It is replaced if that differs by more than `gap`. The thresholds are global, not personal.
    """

    class Config(MethodConfig):
        gap: float = Field(0.25, ge=0, description="The least change, as a share of the scale.")
        neighbors: int = Field(60, ge=1, description="Users who predict a rating.")

    config: Config

    def revise(self, data: Dataset) -> Floats:
        ratings = data.matrix.data.copy()
        shares = (ratings - ratings.min()) / (np.ptp(ratings) or 1)
        classes = np.digitize(shares, [0.25, 0.75])
        user, item = (
            leaning(each, classes) for each in (data.owners, data.matrix.indices.astype(np.int64))
        )
        suspects = np.flatnonzero((user == item) & (user >= 0) & (classes != user))
        guesses = predict(data, suspects, self.config.neighbors)
        far = abs(guesses - ratings[suspects]) > self.config.gap * np.ptp(ratings)
        ratings[suspects[far]] = guesses[far]
        return ratings
