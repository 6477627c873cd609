"""The nearest neighbours of users or of items, by the cosine of their events."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array, eye_array

from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices, Seen
from llmrec.models.blocks import best_in_rows
from llmrec.models.solved import State
from llmrec.models.solved.linear import Linear
from llmrec.registry.declaration import MethodConfig, Search


def nearest(profiles: Seen, k: int, shrink: float) -> State:
    """For each binary row a, the ``k`` other rows b of highest a . b / (|a| |b| + shrink).

    The result is the parts of a square CSR array. Rows with nothing in common are not neighbours.
    """
    count, columns = profiles.shape[0], profiles.T.tocsr()
    norms = np.sqrt(np.diff(profiles.indptr), dtype=np.float32)

    def similarities(rows: Indices) -> Floats:
        shared = profiles[rows] @ columns
        shared.data /= norms[rows].repeat(np.diff(shared.indptr)) * norms[shared.indices] + shrink
        return np.asarray(shared.toarray())

    themselves = eye_array(count, dtype=np.bool_, format="csr")
    ids, weights = best_in_rows(similarities, np.arange(count), min(k, count), themselves)
    near = weights > 0
    starts = np.concatenate([[0], near.sum(axis=1).cumsum()])
    return {"weights": weights[near], "ids": ids[near].astype(np.int32), "starts": starts}


class Neighborhood(Linear):
    """A model whose state is that of ``nearest``. Row n of ``similar`` holds n's neighbours."""

    class Config(MethodConfig):
        shrink: Annotated[Annotated[float, Field(ge=0)] | Literal["auto"], Search(1, 1000)] = Field(
            "auto",
            description="Added to the cosine's denominator, so that a similarity with little "
            "evidence counts less. auto: chosen on validation data.",
        )

    config: Config
    ladders: ClassVar = {"shrink": (0.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)}

    def restore(self, data: Dataset, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(data, state)
        count = len(state["starts"]) - 1
        self.similar = csr_array((state["weights"], state["ids"], state["starts"]), (count, count))
        self.similar.check_format()
