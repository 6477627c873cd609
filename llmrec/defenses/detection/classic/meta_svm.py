from functools import partial
from itertools import combinations

import numpy as np

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Directed,
)
from llmrec.defenses.detection.classic.supervised import Supervised, on_features, svm
from llmrec.defenses.detection.classic.targets import (
    Mask,
)
from llmrec.defenses.detection.features import features
from llmrec.models.base import Context, Floats, Indices
from llmrec.registry.declaration import register

FEATURES = "degsim", "rdma", "wda", "wdma", "lengthvar", "meanvar", "fmd", "fac", "fmtd"
#: The most base models, their number where fakes are of one kind, and the folds.
BASES, BAGS, FOLDS = 15, 5, 5


def training_sets(kinds: Indices, rng: np.random.Generator) -> list[Indices]:
    """All genuine users with each subset of the attack families; or with one family, bootstraps."""
    families = np.unique(kinds[kinds > 0]).tolist()
    if len(families) == 1:
        classes = np.flatnonzero(kinds == 0), np.flatnonzero(kinds)
        return [np.concatenate([rng.choice(c, len(c)) for c in classes]) for _ in range(BAGS)]
    subsets = (each for n in range(len(families)) for each in combinations(families, n + 1))
    return [np.flatnonzero(np.isin(kinds, [0, *each])) for each in subsets][:BASES]


def stack(outputs: Floats, fake: Mask, new: Floats) -> Floats:
    """The meta level: it learns which base models to believe."""
    return np.asarray(svm().fit(outputs, fake).decision_function(new))


@register(
    "meta-svm",
    family="detection",
    fidelity="reconstructed",
    paper="zhang2012meta",
    needs={"ratings"},
)
class MetaSVM(Supervised):
    """An SVM over the outputs of SVMs, each of which learned a different mix of attacks.

    The features are the survey's five and four on fillers. The meta level learns from decision
    values that were made out of fold. Only the paper's abstract was at hand.
    """

    class Config(Directed):
        pass

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        rng = context.rng("bases")

        def bases(rows: Floats, kinds: Indices, new: Floats, sets: list[Indices]) -> Floats:
            models = (svm().fit(rows[each], kinds[each] > 0) for each in sets)
            return np.column_stack([model.decision_function(new) for model in models])

        def learn(rows: Floats, kinds: Indices, table: Floats) -> Floats:
            sets = training_sets(kinds, rng)
            folds = np.lexsort([rng.random(len(kinds)), kinds]).argsort() % FOLDS
            outputs = np.zeros((len(rows), len(sets)))
            for held in (folds == fold for fold in range(FOLDS)):
                outputs[held] = bases(rows, kinds, rows[held], [s[~held[s]] for s in sets])
            return stack(outputs, kinds > 0, bases(rows, kinds, table, sets))

        return on_features(data, context, partial(features, names=FEATURES), learn)
