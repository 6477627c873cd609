from functools import partial

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.supervised import Supervised, on_features, svm
from llmrec.defenses.detection.classic.targets import (
    Mask,
    Targeted,
    confirmed,
)
from llmrec.defenses.detection.features import features
from llmrec.models.base import Context, Floats, Indices
from llmrec.registry.declaration import register

FEATURES = "rdma", "wda", "wdma", "lengthvar", "meanvar", "degsim", "per-level"
#: The neighbours that decide who is borderline, and the nearest fakes to move towards.
AROUND, TOWARDS = 10, 5


def borderline_smote(rows: Floats, fake: Mask, rng: np.random.Generator) -> Floats:
    """New fakes, up to parity. A borderline fake has half its neighbours genuine, but not all."""
    near = NearestNeighbors(n_neighbors=AROUND).fit(rows).kneighbors(return_distance=False)
    genuine, fakes = (~fake[near[fake]]).sum(axis=1), rows[fake]
    border = np.flatnonzero((2 * genuine >= AROUND) & (genuine < AROUND))
    if not len(border) or (wanted := len(rows) - 2 * len(fakes)) <= 0:
        return rows[:0]
    kin = NearestNeighbors(n_neighbors=min(TOWARDS, len(fakes) - 1)).fit(fakes).kneighbors()[1]
    starts = rng.choice(border, wanted)
    ends = kin[starts, rng.integers(kin.shape[1], size=wanted)]
    return np.asarray(fakes[starts] + rng.random((wanted, 1)) * (fakes[ends] - fakes[starts]))


@register(
    "svm-tia", family="detection", fidelity="reconstructed", paper="zhou2016svm", needs={"ratings"}
)
class SVMTargets(Supervised):
    """An SVM picks suspects, and those who give one item its top rating together are flagged.

    Borderline-SMOTE first makes up fakes near the boundary, if they are the smaller class. Only the
    paper's abstract was at hand.
    """

    class Config(Targeted):
        pass

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        def learn(rows: Floats, kinds: Indices, table: Floats) -> Floats:
            scaler = StandardScaler().fit(rows)
            rows = scaler.transform(rows)
            made = borderline_smote(rows, kinds > 0, context.rng("smote"))
            model = svm().fit(
                np.concatenate([rows, made]), np.append(kinds > 0, [True] * len(made))
            )
            return np.asarray(model.decision_function(scaler.transform(table)))

        margins = on_features(data, context, partial(features, names=FEATURES), learn)
        return confirmed(data.matrix, margins > 0, margins, self.config.theta)
