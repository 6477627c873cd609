from typing import Annotated

import numpy as np
from pydantic import Field

from llmrec.data import Dataset
from llmrec.models.base import Context, Floats, Indices
from llmrec.models.solved import State, positives
from llmrec.models.solved.neighbors import Neighborhood, nearest
from llmrec.registry.declaration import Search, register


@register("user-knn", family="collaborative", fidelity="reconstructed", paper="sarwar2000analysis")
class UserKnn(Neighborhood):
    """User neighbours: the users who are most like a user vote for their own items.

    A vote is the shrunk cosine of the two users' sets of items, where the paper counts each
    neighbour once. Every event is a positive, whatever its rating. Items with no vote follow by
    popularity, which serves a user with no events too.
    """

    class Config(Neighborhood.Config):
        neighbors: Annotated[int, Search(10, 1000)] = Field(
            100, ge=1, description="The most users who vote for each user."
        )

    def solve(self, data: Dataset, context: Context, config: Config) -> State:
        return nearest(positives(data), config.neighbors, float(config.shrink))

    def sums(self, users: Indices) -> Floats:
        return np.asarray((self.similar[users] @ self.events).toarray())
