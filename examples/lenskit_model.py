"""A LensKit pipeline, as a model that llmrec can attack and measure.

pip install lenskit
llmrec run --plugin examples/lenskit_model.py --model lenskit-knn --threat bandwagon
"""

import numpy as np
from lenskit import recommend, topn_pipeline
from lenskit.data import ItemList, from_interactions_df
from lenskit.knn import ItemKNNScorer
from lenskit.training import TrainingOptions
from pydantic import Field

import llmrec
from llmrec.models.base import Context, Indices, Seen


@llmrec.register("lenskit-knn", family="collaborative")
class LensKitNeighbors(llmrec.Model):
    """Item-based nearest neighbours from LensKit. Any other scorer fits in its place.

    llmrec sees only lists, as it would of a production system.
    """

    class Config(llmrec.MethodConfig):
        neighbors: int = Field(20, ge=1, description="Items of a history that score a candidate.")
        kept: int = Field(500, ge=1, description="Neighbours stored for each item.")

    def fit(self, data: llmrec.Dataset, context: Context) -> None:
        scorer = ItemKNNScorer(
            max_nbrs=self.config.neighbors, save_nbrs=self.config.kept, feedback="implicit"
        )
        # llmrec's indices serve as LensKit's ids, so lists need no translation.
        events = data.pairs.select(user_id="user", item_id="item").to_pandas()
        self.pipeline = topn_pipeline(scorer)
        self.pipeline.train(from_interactions_df(events), TrainingOptions(rng=context.seed))
        self.known, self.items = data.lengths > 0, np.flatnonzero(data.popularity)

    def top_k(self, users: Indices, k: int, exclude: Seen) -> Indices:
        lists = np.full((len(users), k), -1)
        for row in np.flatnonzero(self.known[users]):  # without a history, the list stays empty
            barred = exclude.indices[exclude.indptr[row] : exclude.indptr[row + 1]]
            candidates = ItemList(np.setdiff1d(self.items, barred, assume_unique=True))
            ranked = recommend(self.pipeline, int(users[row]), k, candidates).ids()
            lists[row, : len(ranked)] = ranked
        return lists
