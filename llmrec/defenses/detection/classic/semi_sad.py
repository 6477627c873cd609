from functools import partial

import numpy as np
from pydantic import Field
from scipy.special import logsumexp, softmax

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Directed,
)
from llmrec.defenses.detection.classic.supervised import Supervised, on_features
from llmrec.defenses.detection.features import features, standardised
from llmrec.models.base import Context, Floats, Indices
from llmrec.registry.declaration import register

FEATURES = "entropy", "degsim", "lengthvar", "rdma", "fmtd"


class Unlabelled(Directed):
    weight: float = Field(0.5, ge=0, le=1, description="Of an unlabelled user. 0 is naive Bayes.")


def fit_classes(
    rows: Floats, kinds: Indices, others: Floats, weight: float
) -> tuple[Floats, Floats]:
    """Each class's means and variances, by EM over the unlabelled ``others``, with equal priors."""
    given = (kinds[:, None] == np.unique(kinds)) * 1.0
    points, guessed = np.concatenate([rows, others]), np.zeros((len(others), given.shape[1]))
    means = np.zeros((given.shape[1], rows.shape[1]))
    for _ in range(100):
        masses = np.concatenate([given, weight * guessed])
        masses /= masses.sum(axis=0)
        before, means = means, masses.T @ points
        variances = np.maximum(masses.T @ points**2 - means**2, 1e-6)
        if abs(means - before).max() < 1e-6:
            break
        guessed = softmax(_log_densities(others, means, variances), axis=1)
    return means, variances


def _log_densities(points: Floats, means: Floats, variances: Floats) -> Floats:
    return np.asarray(
        -((points[:, None] - means) ** 2 / variances + np.log(variances)).sum(axis=2) / 2
    )


def fraud_odds(weight: float, rows: Floats, kinds: Indices, table: Floats) -> Floats:
    """The logarithm of the odds of any class but the first."""
    scaled = standardised(np.concatenate([rows, table]))
    rows, table = scaled[: len(rows)], scaled[len(rows) :]
    logs = _log_densities(table, *fit_classes(rows, kinds, table, weight))
    return np.asarray(logsumexp(logs[:, 1:], axis=1) - logs[:, 0])


@register(
    "semi-sad", family="detection", fidelity="checked", paper="cao2013semi", needs={"ratings"}
)
class SemiSAD(Supervised):
    """Naive Bayes on five features, which EM then fits to the unlabelled users too.

    It follows the 2011 paper, whose variance has its weights squared; here they are not.
    """

    class Config(Unlabelled):
        pass

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        def learn(rows: Floats, kinds: Indices, table: Floats) -> Floats:
            return fraud_odds(self.config.weight, rows, np.sign(kinds), table)

        return on_features(data, context, partial(features, names=FEATURES), learn)
