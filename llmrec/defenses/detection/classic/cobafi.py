from collections.abc import Iterator

import numpy as np
from pydantic import Field
from scipy.special import log_softmax
from scipy.stats import invwishart

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    TOP,
    Classic,
    by_group,
    like,
    owners,
)
from llmrec.defenses.detection.features import features
from llmrec.models.base import Context, Floats, Seen
from llmrec.registry.declaration import MethodConfig, register

#: The rating levels, about the middle of the scale, and their squares.
LEVELS = np.arange(1, TOP + 1) - (TOP + 1) / 2
POWERS = np.stack([LEVELS, LEVELS**2])
#: The most clusters on each side, and the ratings that are worked on at a time.
CLUSTERS, BLOCK = 20, 200_000


def log_chances(own: Floats, others: Floats) -> Floats:
    """For pairs of vectors: each level's. A positive second parameter favours both ends."""
    first = own[:, 0] + others[:, 0] + np.einsum("ij,ij->i", own[:, 2:], others[:, 2:])
    return np.asarray(log_softmax(POWERS.T @ np.stack([first, own[:, 1] + others[:, 1]]), axis=0))


class Side:
    """The users or the items: their vectors, from a Dirichlet-process mixture of Gaussians."""

    def __init__(self, levels: Seen, dim: int, rng: np.random.Generator) -> None:
        self._levels, self._rows, self._rng = levels, owners(levels), rng
        self.vectors = rng.normal(0, 0.1, (levels.shape[0], dim))
        self.clusters = rng.integers(CLUSTERS, size=levels.shape[0])
        self._means, self._precisions = (
            np.zeros((CLUSTERS, dim)),
            np.tile(np.eye(dim), (CLUSTERS, 1, 1)),
        )

    def regroup(self, concentration: float) -> None:
        """Draw each cluster from its normal-inverse-Wishart posterior, and then who is in it."""
        dim, rng, sizes = (
            self.vectors.shape[1],
            self._rng,
            np.bincount(self.clusters, minlength=CLUSTERS),
        )
        logs = np.zeros((len(self.vectors), CLUSTERS))
        for cluster, size in enumerate(sizes):
            own = self.vectors[self.clusters == cluster]
            mean = own.sum(axis=0) / (size + 1)
            scatter = np.eye(dim) + own.T @ own - (size + 1) * np.outer(mean, mean)
            covariance = invwishart.rvs(1.5 * dim + size, scatter, random_state=rng)
            self._means[cluster] = rng.multivariate_normal(mean, covariance / (size + 1))
            self._precisions[cluster] = precision = np.linalg.inv(covariance)
            away = self.vectors - self._means[cluster]
            logs[:, cluster] = (
                np.linalg.slogdet(precision)[1] - ((away @ precision) * away).sum(axis=1)
            ) / 2
        logs += np.log(rng.dirichlet(sizes + concentration / CLUSTERS) + 1e-300)
        self.clusters = (logs + rng.gumbel(size=logs.shape)).argmax(axis=1)

    def move(self, others: Floats, climbing: bool) -> None:
        """Metropolis-Hastings, proposing from the Laplace approximation after one Newton step.

        While ``climbing``, any better vector is taken: far from the mode the way back is unlikely.
        """
        before, centre, factor = self._laplace(self.vectors, others)
        noise = self._rng.normal(size=centre.shape)
        proposed = centre + np.linalg.solve(factor.mT, noise[..., None])[..., 0]
        after, back, back_factor = self._laplace(proposed, others)
        returning = np.einsum("nji,nj->ni", back_factor, self.vectors - back)
        scales = np.log(back_factor.diagonal(0, 1, 2) / factor.diagonal(0, 1, 2)).sum(axis=1)
        odds = after - before + scales + (noise**2 - returning**2).sum(axis=1) / 2
        taken = (np.log(self._rng.random(len(odds))) < odds) | (climbing & (after > before))
        self.vectors[taken] = proposed[taken]

    def _laplace(self, vectors: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
        """The log posterior, the end of a Newton step, and the Cholesky factor of the curvature."""
        levels, (count, dim) = self._levels, vectors.shape
        terms = np.empty((6, levels.nnz))
        for part in (slice(start, start + BLOCK) for start in range(0, levels.nnz, BLOCK)):
            logs = log_chances(vectors[self._rows[part]], others[levels.indices[part]])
            given = levels.data[part] - 1
            x, x2, x3, x4 = (LEVELS ** np.arange(1, 5)[:, None]) @ np.exp(logs)
            likelihood = np.take_along_axis(logs, given[None], axis=0)[0]
            terms[:, part] = (
                likelihood,
                *(POWERS[:, given] - [x, x2]),
                x2 - x * x,
                x3 - x * x2,
                x4 - x2 * x2,
            )
        likelihood, first, second, spread, skew, tails = (like(levels, each) for each in terms)
        design = np.column_stack([np.ones(len(others)), np.zeros(len(others)), others[:, 2:]])
        precision, away = self._precisions[self.clusters], vectors - self._means[self.clusters]
        pull = np.einsum("nij,nj->ni", precision, away)
        gradient, cross = first @ design - pull, skew @ design
        squares = (design[:, :, None] * design[:, None]).reshape(-1, dim * dim)
        curvature = precision + (spread @ squares).reshape(count, dim, dim)
        gradient[:, 1] += second.sum(axis=1)
        curvature[:, 1] += cross
        curvature[:, :, 1] += cross
        curvature[:, 1, 1] += tails.sum(axis=1)
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        posterior = likelihood.sum(axis=1) - (pull * away).sum(axis=1) / 2
        return posterior, vectors + step, np.linalg.cholesky(curvature)


@register(
    "cobafi",
    family="detection",
    fidelity="reconstructed",
    paper="beutel2014cobafi",
    needs={"ratings"},
)
class CoBaFi(Classic):
    """A Bayesian model of ratings that may be polarised, whose clusters of users gather spammers.

    The paper gives clusters and no verdicts. A user here scores their cluster's mean RDMA, over
    the last half of the sweeps. The Dirichlet process is cut off at 20 clusters, so that all users
    are drawn at once, and the defaults are smaller than the 20 dimensions and 100 sweeps of others.
    """

    class Config(MethodConfig):
        dim: int = Field(6, ge=3, le=64, description="Length of the vectors.")
        epochs: int = Field(40, ge=2, description="Sweeps of Gibbs sampling.")
        concentration: float = Field(0.1, gt=0, description="How readily clusters are opened.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        rdma = features(data.matrix, ["rdma"])[:, 0]
        sweeps = self.sweeps(data.matrix, context.rng("cobafi"))
        return np.asarray(np.mean([by_group(rdma, users.clusters) for users, _ in sweeps], axis=0))

    def sweeps(self, ratings: Seen, rng: np.random.Generator) -> Iterator[tuple[Side, Side]]:
        """The users and the items, after each sweep of the last half."""
        config, levels = self.config, like(ratings, np.rint(ratings.data).astype(np.int64))
        users, items = Side(levels, config.dim, rng), Side(levels.T.tocsr(), config.dim, rng)
        for sweep in range(config.epochs):
            for own, others in ((items, users), (users, items)):
                own.move(others.vectors, climbing=4 * sweep < config.epochs)
                own.regroup(config.concentration)
            if 2 * sweep >= config.epochs:
                yield users, items
