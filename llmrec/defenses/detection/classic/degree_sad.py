from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    owners,
)
from llmrec.defenses.detection.classic.supervised import Supervised, on_features
from llmrec.defenses.detection.features import features
from llmrec.models.base import Context, Floats, Indices, Seen
from llmrec.registry.declaration import MethodConfig, register


def shares(width: float, bins: int, ratings: Seen) -> Floats:
    """Of each user's items, in each band of popularity. The last band has no upper end."""
    bands = (
        np.ceil(np.bincount(ratings.indices)[ratings.indices] / width).astype(int).clip(1, bins) - 1
    )
    counts = np.bincount(owners(ratings) * bins + bands, minlength=ratings.shape[0] * bins)
    return np.asarray(counts.reshape(-1, bins) / np.diff(ratings.indptr)[:, None])


def _tree(rows: Floats, kinds: Indices, table: Floats) -> Floats:
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0).fit(rows, kinds > 0)
    return np.asarray(tree.predict_proba(table)[:, 1] - 0.5)


def _bayes(rows: Floats, kinds: Indices, table: Floats) -> Floats:
    noise = np.random.default_rng(0).normal(0, 1e-3, rows.shape)  # a band's share may not vary
    logs = GaussianNB().fit(rows + noise, kinds > 0).predict_joint_log_proba(table)
    return np.asarray(logs[:, 1] - logs[:, 0])


@register("degree-sad", family="detection", fidelity="checked", paper="li2016selecting")
class DegreeSAD(Supervised):
    """Classifies users by how popular their items are. It reads no rating.

    The variant pop is the paper's: naive Bayes on the shares of items in bands of popularity, each
    as wide as the lowest user's mean, and at most 20 here. The variant degree is SDLib's: an
    unpruned tree on the mean, range and lower quartile, which ranks users in two levels only.
    """

    class Config(MethodConfig):
        variant: Literal["degree", "pop"] = Field("pop", description="Features and classifier.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        if self.config.variant == "degree":
            return on_features(data, context, partial(features, names=("mud", "rud", "qud")), _tree)
        means, most = features(data.matrix, ["mud"])[:, 0], data.popularity.max()
        if context.known is not None and (context.known < 0).any():
            means = means[context.known < 0]
        width = max(means.min(), most / 20)
        return on_features(
            data, context, partial(shares, width, int(np.ceil(most / width))), _bayes
        )
