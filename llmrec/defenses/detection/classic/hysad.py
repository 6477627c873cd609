from functools import partial

import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.semi_sad import Unlabelled, fraud_odds
from llmrec.defenses.detection.classic.supervised import Supervised, on_features
from llmrec.defenses.detection.features import features
from llmrec.models.base import Context, Floats, Indices
from llmrec.registry.declaration import register

FEATURES = "entropy", "degsim", "lengthvar", "rdma", "wdma", "wda", "meanvar", "fmtd", "fmv", "tmf"
SAMPLES = 500


def relief(rows: Floats, kinds: Indices, rng: np.random.Generator) -> Floats:
    """A feature gains by differing from the nearest user of another class, but not of its own."""
    rows = (rows - rows.min(axis=0)) / np.maximum(np.ptp(rows, axis=0), 1e-300)
    picked = rng.integers(len(rows), size=SAMPLES)
    distances, priors = cdist(rows[picked], rows, "cityblock"), np.bincount(kinds) / len(kinds)
    distances[np.arange(SAMPLES), picked] = np.inf
    weights, own = np.zeros(rows.shape[1]), kinds[picked]
    for kind in np.unique(kinds):
        gaps = abs(rows[picked] - rows[kinds == kind][distances[:, kinds == kind].argmin(axis=1)])
        weights += np.where(own == kind, -1, priors[kind] / (1 - priors[own])) @ gaps / SAMPLES
    return weights


@register(
    "hysad", family="detection", fidelity="reconstructed", paper="wu2012hysad", needs={"ratings"}
)
class HySAD(Supervised):
    """Chooses features by multi-class Relief, then works as semi-sad with a class for each attack.

    The user's labels have one class of fakes. The update of Relief is our choice.
    """

    class Config(Unlabelled):
        features: int = Field(5, ge=1, le=len(FEATURES), description="How many are kept.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        def learn(rows: Floats, kinds: Indices, table: Floats) -> Floats:
            kept = np.argsort(-relief(rows, kinds, context.rng("relief")))[: self.config.features]
            return fraud_odds(self.config.weight, rows[:, kept], kinds, table[:, kept])

        return on_features(data, context, partial(features, names=FEATURES), learn)
