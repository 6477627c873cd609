"""Lists from the votes of an ensemble."""

import numpy as np
from scipy.sparse import csr_array

from llmrec.models.base import Floats, Indices, Seen
from llmrec.models.blocks import best_in_rows


class Votes:
    """Each user's items by falling votes. Ties go to the item with more votes from all users."""

    def __init__(self, votes: "csr_array[np.int32]") -> None:
        self.votes = votes
        totals: Floats = np.asarray(votes.sum(axis=0))
        self._nudges = totals / (totals.max(initial=0) + 1)

    def scores(self, users: Indices) -> Floats:
        return np.asarray(self.votes[users].toarray() + self._nudges)

    def top_k(self, users: Indices, k: int, exclude: Seen) -> Indices:
        return best_in_rows(self.scores, users, k, exclude)[0]
