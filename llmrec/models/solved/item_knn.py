from typing import Annotated

import numpy as np
from pydantic import Field

from llmrec.data import Dataset
from llmrec.models.base import Context, Floats, Indices
from llmrec.models.solved import State, positives
from llmrec.models.solved.neighbors import Neighborhood, nearest
from llmrec.registry.declaration import Search, register


@register("item-knn", family="collaborative", fidelity="reconstructed", paper="deshpande2004item")
class ItemKnn(Neighborhood):
    """Item neighbours: each of a user's items votes for the items that are most like it.

    An item shares one vote among its neighbours, in proportion to the cosine of their sets of
    users. Unlike the paper's, the cosine is shrunk. Every event is a positive, whatever its rating.
    Items with no vote follow by popularity, which serves a user with no events too.
    """

    class Config(Neighborhood.Config):
        neighbors: Annotated[int, Search(5, 500)] = Field(
            20, ge=1, description="The most items for which each item votes."
        )

    def solve(self, data: Dataset, context: Context, config: Config) -> State:
        state = nearest(positives(data).T.tocsr(), config.neighbors, float(config.shrink))
        voters = np.arange(data.n_items).repeat(np.diff(state["starts"]))
        state["weights"] /= np.bincount(voters, state["weights"])[voters]
        return state

    def sums(self, users: Indices) -> Floats:
        return np.asarray((self.events[users] @ self.similar).toarray())
