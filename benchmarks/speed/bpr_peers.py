"""BPR with 64 dimensions in other libraries. Each trains on from where it stopped."""

import cornac
import numpy as np
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy import sparse

from llmrec import Dataset
from llmrec.serving.served import Vectors


class Implicit:
    def __init__(self, data: Dataset, threads: int, rate: float = 0.01, l2: float = 0.01) -> None:
        self.model = BayesianPersonalizedRanking(64, rate, l2, num_threads=threads, random_state=0)
        self.matrix = sparse.csr_matrix(data.seen, dtype="float32", copy=True)

    def train(self, epochs: int) -> None:
        self.model.iterations = epochs
        self.model.fit(self.matrix, show_progress=False)

    def ranker(self) -> Vectors:
        return Vectors(self.model.user_factors, self.model.item_factors)


class Cornac:
    def __init__(self, data: Dataset, threads: int, rate: float = 0.01, l2: float = 0.01) -> None:
        self.model = cornac.models.BPR(k=64, learning_rate=rate, lambda_reg=l2, num_threads=threads)
        users, items = ({n: n for n in range(count)} for count in data.seen.shape)
        pairs = data.owners, data.matrix.indices.astype(np.int64), np.ones(data.matrix.nnz)
        self.data = cornac.data.Dataset(len(users), len(items), users, items, pairs)

    def train(self, epochs: int) -> None:
        self.model.max_iter = epochs
        self.model.fit(self.data)

    def ranker(self) -> Vectors:
        users, model = self.model.u_factors, self.model
        items = np.column_stack([model.i_factors, model.i_biases])
        return Vectors(np.column_stack([users, np.ones(len(users), users.dtype)]), items)


PEERS = {"implicit": Implicit, "cornac": Cornac}
