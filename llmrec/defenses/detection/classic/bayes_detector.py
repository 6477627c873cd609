from collections.abc import Callable

import numpy as np
import torch
from pydantic import Field
from sklearn.ensemble import RandomForestClassifier

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    TOP,
    Directed,
    like,
)
from llmrec.defenses.detection.classic.embedding import (
    MOST_USERS,
    Embedded,
    Vectors,
    sppmi,
    triples,
)
from llmrec.defenses.detection.classic.supervised import Supervised, on_graph
from llmrec.models.base import Context, Floats, Seen
from llmrec.registry.declaration import register


@register(
    "bayes-detector",
    family="detection",
    fidelity="checked",
    paper="yang2018bayesian",
    needs={"ratings"},
)
class BayesDetector(Supervised):
    """A random forest on user vectors with which spammers outrank an item's genuine raters.

    The vectors also fit the top ratings, and the matrix of codetector. The losses are those of the
    authors' library, minimised by Adam on samples, with codetector's shift and 100 trees. Half of
    the labels shape the vectors and the other half teach the forest, which would otherwise learn
    only whose labels were used. It takes at most 25,000 users.
    """

    most_users = MOST_USERS

    class Config(Embedded, Directed):
        ranking: float = Field(1, ge=0, description="Weight of the loss that uses the labels.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        def prepare(log: Dataset) -> Callable[[Floats], Floats]:
            pairs = sppmi(ratings := log.matrix, self.config.negatives)

            def score(signs: Floats) -> Floats:
                rng = context.rng("bayes")
                ranked = np.lexsort([rng.random(len(signs)), signs]).argsort() % 2 == 0
                users = self.embed(ratings, pairs, signs * ranked, rng)["users"]
                rest = (signs != 0) & ~ranked
                forest = RandomForestClassifier(random_state=0).fit(users[rest], signs[rest])
                return np.asarray(forest.predict_proba(users)[:, 1] - 0.5)

            return score

        return on_graph(data, context, prepare)

    def embed(self, ratings: Seen, pairs: Seen, signs: Floats, rng: np.random.Generator) -> Vectors:
        (users, items), config = ratings.shape, self.config
        vectors = Vectors(config.dim, rng, users=users, items=items, contexts=users)
        tops, draw = (
            like(ratings, ratings.data * (ratings.data == TOP)).copy(),
            triples(ratings, signs, rng, co_rated=True),
        )
        tops.eliminate_zeros()

        def loss() -> torch.Tensor:
            fitted = vectors.fit_to(tops, "items", (0.3, 0.3)) + vectors.fit_to(
                pairs, "contexts", (0, 0)
            )
            return fitted + config.ranking * vectors.rank(draw(), 0.03)

        vectors.descend(loss, config.epochs)
        return vectors
