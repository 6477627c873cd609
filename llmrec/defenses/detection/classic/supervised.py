"""Detectors that learn from examples: the user's labels, or else fakes that they stage.

Without labels the data's own users stand for the genuine class, hidden fakes included. So each half
of them is scored by a model that learned from the other half.
"""

from abc import ABC
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import Classic
from llmrec.defenses.detection.fraudsters import line_up
from llmrec.defenses.detection.simulation import Describe, enough_labels, examples
from llmrec.models.base import Context, Floats, Indices

#: From example rows, their kinds and everyone's rows, to everyone's scores.
Learner: TypeAlias = Callable[[Floats, Indices, Floats], Floats]
#: Few campaigns, since DegSim is computed anew for each; and few examples, for the SVMs.
CAMPAIGNS, MOST = ((0.05, 1), (0.05, 5), (0.1, 3)), 1500
#: The most users that are flagged without labels: they were taken for genuine, after all.
FLAGGED = 0.1


class Supervised(Classic, ABC):
    learns = True


def svm() -> Any:
    return make_pipeline(StandardScaler(), SVC(gamma="auto"))


def _capped(scores: Floats) -> Floats:
    """A tie for the top stays flagged, however large."""
    bar = float(np.quantile(scores, 1 - FLAGGED, method="lower"))
    return scores - bar if 0 < bar < scores.max() else scores


def on_features(
    data: Dataset, context: Context, describe: Describe, learn: Learner, alone: bool = False
) -> Floats:
    """``alone`` says that a profile's row does not depend on the other profiles."""
    table, rng = describe(data.matrix), context.rng("halves")
    how = {"campaigns": CAMPAIGNS, "most": MOST, "alone": table if alone else None}
    rows, kinds, assumed = examples(data, context, describe, table, **how)
    if (assumed < 0).all():
        return learn(rows, kinds, table)
    halves, scores = rng.permutation(data.n_users) % 2, np.zeros(data.n_users)
    for half in (0, 1):
        kept = (assumed < 0) | (halves[assumed] != half)
        scores[halves == half] = learn(rows[kept], kinds[kept], table)[halves == half]
    return _capped(scores)


def on_graph(
    data: Dataset, context: Context, prepare: Callable[[Dataset], Callable[[Floats], Floats]]
) -> Floats:
    """For a method that needs its examples in the data.

    ``prepare`` takes that, and gives a function from labels like ``context.known`` to scores.
    """
    known = np.zeros(data.n_users) if context.known is None else context.known
    if enough_labels(context):
        return prepare(data)(known)
    everyone = line_up(data, context, 0.5).everyone
    score, scores = prepare(everyone), np.zeros(data.n_users)
    halves = context.rng("halves").permutation(data.n_users) % 2
    for half in (0, 1):
        signs = np.ones(everyone.n_users)
        signs[: data.n_users] = np.where(known != 0, known, -1.0 * (halves != half))
        scores[halves == half] = score(signs)[: data.n_users][halves == half]
    return _capped(scores)
