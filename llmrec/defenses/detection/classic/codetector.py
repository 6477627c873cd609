from collections.abc import Callable

import numpy as np
import torch
from sklearn.tree import DecisionTreeClassifier

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.embedding import MOST_USERS, Embedded, Vectors, sppmi
from llmrec.defenses.detection.classic.supervised import Supervised, on_graph
from llmrec.models.base import Context, Floats, Seen
from llmrec.registry.declaration import register


def embed(ratings: Seen, pairs: Seen, config: Embedded, rng: np.random.Generator) -> Floats:
    users, items = ratings.shape
    vectors = Vectors(config.dim, rng, users=users, items=items, contexts=users)
    biases, share = torch.zeros(2, users, requires_grad=True), min(1, pairs.nnz / ratings.nnz)

    def loss() -> torch.Tensor:
        together = vectors.fit_to(pairs, "contexts", (0, 0.05), biases)
        return vectors.fit_to(ratings, "items", (0.1, 0.05)) + share * together

    vectors.descend(loss, config.epochs, biases)
    return vectors["users"]


@register(
    "codetector",
    family="detection",
    fidelity="checked",
    paper="dou2017collaborative",
    needs={"ratings"},
)
class CoDetector(Supervised):
    """A decision tree on user vectors that factorise both the ratings and who rates alongside whom.

    The second matrix is the shifted positive mutual information of the items that users share. At
    the paper's shift it is nearly empty on dense data, so the default is lower. Adam on samples
    takes the place of SGD, with an eighth of SDLib's penalties, and the tree is pruned to leaves of
    20 users. It takes at most 25,000 users.
    """

    most_users = MOST_USERS

    class Config(Embedded):
        pass

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        def prepare(log: Dataset) -> Callable[[Floats], Floats]:
            pairs = sppmi(ratings := log.matrix, self.config.negatives)
            context.findings.chosen["codetector.pairs"] = pairs.nnz
            users = embed(ratings, pairs, self.config, context.rng("codetector"))

            def score(signs: Floats) -> Floats:
                leaf = int(np.clip((signs > 0).sum() // 10, 1, 20))
                tree = DecisionTreeClassifier(
                    criterion="entropy", min_samples_leaf=leaf, random_state=0
                )
                tree.fit(users[signs != 0], signs[signs != 0])
                return np.asarray(tree.predict_proba(users)[:, 1] - 0.5)

            return score

        return on_graph(data, context, prepare)
