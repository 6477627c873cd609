"""What every classic detector shares: the data that it is given, and ways to set its threshold."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import Field
from scipy.sparse import csr_array

from llmrec.data import Dataset
from llmrec.defenses.base import Detector
from llmrec.errors import IncompatibleError
from llmrec.models.base import Context, Floats, Indices, Seen
from llmrec.registry.declaration import MethodConfig

#: The top of the scale to which ratings are brought. Its bottom is 1.
TOP = 5
FEWEST = 30


class Directed(MethodConfig):
    direction: Literal["push", "nuke"] = Field(
        "push", description="Look for accounts that rate their targets up, or down."
    )


class Classic(Detector, ABC):
    """It sees only users with events. Ratings run from 1 to ``TOP``, reflected for a nuke."""

    #: For a method whose cost is quadratic in them.
    most_users: ClassVar[int | None] = None

    @abstractmethod
    def suspect(self, data: Dataset, context: Context) -> Floats:
        """A score for each user. Those above 0 are flagged."""

    def score(self, data: Dataset, context: Context) -> Floats:
        users = np.flatnonzero(data.lengths)
        self._require(data, len(users))
        own = data.of_users(users)
        if "ratings" in data.offers:
            rating = pl.col("rating") * (
                -1 if getattr(self.config, "direction", "") == "nuke" else 1
            )
            share = ((rating - rating.min()) / (rating.max() - rating.min())).fill_nan(1)
            own = own.with_events(own.events.with_columns(rating=1 + (TOP - 1) * share))
        known = None if context.known is None else context.known[users]
        found = self.suspect(own, replace(context, known=known))
        scores = np.full(data.n_users, min(found.min(), 0) - 1)
        scores[users] = found
        return scores

    def _require(self, data: Dataset, users: int) -> None:
        name = self.about.name
        if users < FEWEST or data.n_items < FEWEST // 3:
            raise IncompatibleError(
                f"{data.name} is too small for {name}, which needs {FEWEST} users and "
                f"{FEWEST // 3} items. Export a longer period."
            )
        if self.most_users and users > self.most_users:
            raise IncompatibleError(
                f"{name} compares all pairs of users, so it takes at most {self.most_users:,}, and "
                f"{data.name} has {users:,}. Use auto, or take fewer with --sample-users."
            )
        if "ratings" in self.about.needs and not np.ptp(data.matrix.data):
            raise IncompatibleError(
                f"{name} needs ratings that differ, and those of {data.name} do not. Use auto."
            )


def like(matrix: Seen, values: Floats) -> Seen:
    """The same entries with other values."""
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def owners(matrix: Seen) -> Indices:
    """The row of each entry."""
    return np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))


def outlying(values: Floats) -> Floats:
    """Above 0 for a value that is 3.5 robust deviations over the median."""
    centred = values - np.median(values)
    spread = 1.4826 * np.median(abs(centred)) or centred.std() or 1
    return np.asarray(centred / spread - 3.5)


def highest(values: Floats, share: float) -> Floats:
    """Above 0 for that share of the values, less any that tie at its edge."""
    return np.asarray(values - np.quantile(values, 1 - share, method="lower"))


def by_group(values: Floats, groups: Indices) -> Floats:
    """Above 0 for the members of a group whose mean is a standard deviation over everyone's."""
    means = np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)
    return np.asarray((means[groups] - values.mean()) / (values.std() or 1) - 1)
