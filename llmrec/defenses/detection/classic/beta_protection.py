from typing import Any

import numpy as np
from pydantic import Field
from scipy.special import betaincinv

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    TOP,
    Classic,
    Directed,
    like,
)
from llmrec.defenses.detection.classic.targets import (
    tiers,
)
from llmrec.models.base import Context, Floats
from llmrec.registry.declaration import register


def excess(hits: Any, misses: Any, usual: Any, q: float) -> Floats:
    """Above 0 if even the ``q`` quantile of the rate's beta posterior is over the usual rate."""
    return np.asarray(betaincinv(np.add(hits, 1.0), np.add(misses, 1.0), q) - usual)


@register(
    "beta-protection",
    family="detection",
    fidelity="reconstructed",
    paper="chung2013beta",
    needs={"ratings"},
)
class BetaProtection(Classic):
    """Pools users who surely rate too many cold items, and flags those who surely share a target.

    Sure means by a quantile of a beta distribution, so a short profile proves little. Which counts
    the paper tests could not be confirmed; these are our choice. Half of the items are cold.
    """

    class Config(Directed):
        q: float = Field(0.01, gt=0, lt=0.5, description="The quantile. Lower flags fewer.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        ratings, q = data.matrix, self.config.q
        cold = data.seen @ (1.0 * (data.popularity <= np.median(data.popularity)))
        values = excess(cold, data.lengths - cold, cold.sum() / ratings.nnz, q)
        pool, tops = values > 0, like(ratings, 1.0 * (ratings.data == TOP))
        inside, usual = tops.T @ pool, (tops.T @ ~pool + 1) / ((~pool).sum() + 2)
        targets = (inside > 0) & (excess(inside, pool.sum() - inside, usual, q / data.n_items) > 0)
        return tiers(values, pool, pool & (tops @ targets > 0))
