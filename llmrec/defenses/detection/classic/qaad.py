from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field
from scipy.linalg import block_diag
from scipy.special import softmax

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Classic,
    like,
)
from llmrec.defenses.detection.classic.targets import (
    Mask,
    tiers,
)
from llmrec.defenses.detection.features import standardised
from llmrec.models.base import Context, Floats, Seen
from llmrec.registry.declaration import MethodConfig, register

#: A column's commonest values that are told apart, and the share of users that sets the baseline.
VALUES, HELD = 30, 0.1


class Attributes:
    """A side table as numbers: standardised columns, then a block for each categorical one."""

    def __init__(self, table: pl.DataFrame | None, ids: pl.Series, key: str) -> None:
        rows = ids.to_frame(key)
        if table is not None:
            rows = rows.join(table.unique(key, keep="first"), key, "left", maintain_order="left")
        numbers, blocks = [np.zeros(len(ids))], []
        for column in rows.drop(key, "title", strict=False):
            values = column.cast(pl.String).cast(pl.Float64, strict=False)
            if (
                values.count() == column.count()
                and values.n_unique() > 2
                and values.is_finite().all()
            ):
                numbers.append(values.fill_null(strategy="mean").to_numpy())
                continue
            words = column.cast(pl.String).fill_null("").rename("word")
            common = words.value_counts().sort("count", "word", descending=True)["word"][:-1][
                :VALUES
            ]
            blocks += [np.column_stack([words == word for word in common])] if len(common) else []
        self.values = np.column_stack([standardised(np.column_stack(numbers)), *blocks])
        ends = np.cumsum([len(numbers), *(block.shape[1] for block in blocks)])
        self._blocks = [slice(*each) for each in pairwise(ends)]
        bounds = ((np.eye(b.shape[1]) - 1 / (b.shape[1] + 1)) / 2 for b in blocks)
        #: Of a number 1, and of a category Bohning's bound on its curvature.
        self.precision = block_diag(np.eye(len(numbers)), *bounds)

    def observed(self, rows: Any, predicted: Floats) -> Floats:
        """Gaussian stand-ins for those rows' attributes, about what the model now predicts."""
        found: Floats = self.values[rows].copy()
        for block in self._blocks:
            chances = softmax(np.pad(predicted[:, block], ((0, 0), (0, 1))), axis=1)[:, :-1]
            surprise = found[:, block] - chances
            found[:, block] = predicted[:, block] + 2 * (
                surprise + surprise.sum(axis=1, keepdims=True)
            )
        return found


class Factors:
    """Gaussian posteriors of users' or items' vectors, and the loadings of their attributes."""

    def __init__(
        self, attributes: Attributes, rows: Any, prior: float, dim: int, rng: np.random.Generator
    ) -> None:
        self._attributes, self._rows, self._prior = attributes, rows, prior * np.eye(dim)
        self._loadings = rng.normal(0, 0.1, (attributes.values.shape[1], dim))
        self.means = rng.normal(0, 0.3, (len(attributes.values[rows]), dim))
        self.moments = self.means[:, :, None] * self.means[:, None]

    def update(self, ratings: Seen, others: "Factors") -> None:
        """One step of variational EM."""
        observed = self._attributes.observed(self._rows, self.means @ self._loadings.T)
        pull, shape = self._attributes.precision @ self._loadings, self.moments.shape
        rated = like(ratings, np.ones(ratings.nnz)) @ others.moments.reshape(len(others.means), -1)
        covariances = np.linalg.inv(self._prior + self._loadings.T @ pull + rated.reshape(shape))
        self.means = np.einsum("nij,nj->ni", covariances, observed @ pull + ratings @ others.means)
        self.moments = covariances + self.means[:, :, None] * self.means[:, None]
        self._loadings = np.linalg.solve(self.moments.sum(axis=0), self.means.T @ observed).T

    def surprise(self, rows: Any, ratings: Seen, items: "Factors") -> Floats:
        """The expected mean squared error of other users, known by their attributes alone."""
        pull = self._attributes.precision @ self._loadings
        covariance = np.linalg.inv(self._prior + self._loadings.T @ pull)
        means = np.zeros((ratings.shape[0], len(covariance)))
        for _ in range(10):
            means = self._attributes.observed(rows, means @ self._loadings.T) @ pull @ covariance
        rated = like(ratings, np.ones(ratings.nnz)) @ items.moments.reshape(len(items.means), -1)
        squares = (
            (covariance + means[:, :, None] * means[:, None]).reshape(rated.shape) * rated
        ).sum(axis=1)
        errors = (
            ratings.power(2).sum(axis=1)
            - 2 * (means * (ratings @ items.means)).sum(axis=1)
            + squares
        )
        return np.asarray(errors / np.diff(ratings.indptr))


def alarms(excess: Floats, limit: float) -> Mask:
    """Of arrivals in order: those above 0 in a run whose cumulative sum passes the limit."""
    sums = cumulative(excess)
    runs = (sums == 0).cumsum()
    return np.asarray(np.isin(runs, runs[sums > limit]) & (excess > 0))


def cumulative(excess: Floats) -> Floats:
    """CUSUM: a running sum that never falls below 0."""
    sums = excess.cumsum()
    return np.asarray(sums - np.minimum.accumulate(sums).clip(max=0))


@register(
    "qaad",
    family="detection",
    fidelity="checked",
    paper="aktukmak2019quick",
    needs={"ratings", "order", "user-attributes"},
)
class QuickAttributeDetection(Classic):
    """Raises an alarm when a run of new users rate unlike people with their attributes.

    A latent model ties ratings to the attributes of users and items. The paper fits it to clean
    data; here each half of the users is judged by a model of the other half. The alarm's limit is
    the highest sum among a tenth who are held out. Fakes that arrive far apart raise no alarm.
    """

    class Config(MethodConfig):
        dim: int = Field(10, ge=1, le=64, description="Length of the vectors. The authors use 40.")
        epochs: int = Field(10, ge=1, description="Of variational EM.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        excess, held = self.excess(data, context.rng("qaad"))
        by = "time" if "times" in data.offers else "row"
        order = data.events.group_by("user").agg(pl.min(by)).sort(by, "user")["user"].to_numpy()
        flagged = np.zeros(data.n_users, np.bool_)
        flagged[order] = alarms(excess[order], max(cumulative(each).max() for each in held))
        return tiers(excess, excess > 0, flagged)

    def excess(self, data: Dataset, rng: np.random.Generator) -> tuple[Floats, list[Floats]]:
        """How far each user's surprise is over the baseline; and the same for those held out."""
        ratings, dim = like(data.matrix, standardised(data.matrix.data)), self.config.dim
        people = Attributes(data.side.users, data.user_ids, "user")
        things = Attributes(data.side.items, data.item_ids, "item")
        excess, streams = np.zeros(data.n_users), list[Floats]()
        halves = np.array_split(rng.permutation(data.n_users), 2)
        for judged, rest in (halves, halves[::-1]):
            held, trained = np.split(rest, [max(2, round(HELD * len(rest)))])
            users, items = (
                Factors(people, trained, 10, dim, rng),
                Factors(things, slice(None), 1, dim, rng),
            )
            for _ in range(self.config.epochs):
                items.update(ratings[trained].T.tocsr(), users)
                users.update(ratings[trained], items)
            baseline = np.quantile(usual := users.surprise(held, ratings[held], items), 0.95)
            excess[judged] = users.surprise(judged, ratings[judged], items) - baseline
            streams.append(usual - baseline)
        return excess, streams
