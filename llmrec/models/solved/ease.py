from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.linalg.lapack import spotrf, spotri

from llmrec.data import Dataset
from llmrec.errors import IncompatibleError, TrainingError
from llmrec.models.base import Context, Floats, Indices, Seen
from llmrec.models.blocks import blocks
from llmrec.models.solved import State, positives
from llmrec.models.solved.linear import Linear
from llmrec.registry.declaration import MethodConfig, Search, register


@register("ease", family="collaborative", fidelity="reconstructed", paper="steck2019embarrassingly")
class Ease(Linear):
    """A ridge regression of each item on all the others, solved in closed form (EASE).

    With P the inverse of X'X + l2 I, item i's weight for item j is -P[i, j] / P[j, j], and 0 for
    itself. Every event is a positive, whatever its rating. A user with no events gets the popular
    items. Memory grows with the square of the catalogue, and time with its cube.
    """

    class Config(MethodConfig):
        l2: Annotated[Annotated[float, Field(gt=0)] | Literal["auto"], Search(10, 1e4)] = Field(
            "auto", description="Penalty on the squared weights. auto: chosen on validation data."
        )
        max_gb: float = Field(
            4, gt=0, description="Refuse a catalogue whose weights need more gigabytes than this."
        )

    config: Config
    ladders: ClassVar = {"l2": (3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 3e3, 1e4, 3e4)}

    def check(self, data: Dataset) -> None:
        copies = 2 if self.config.l2 == "auto" else 1
        needed = copies * 4 * data.n_items**2 / 1e9
        if needed > self.config.max_gb:
            raise IncompatibleError(
                f"ease needs {needed:,.4g} GB for {data.n_items:,} items, and may use "
                f"{self.config.max_gb:g} GB. Use item-knn or als, whose memory grows only in step "
                f"with the catalogue; or, if each worker has that much, write "
                f"ease:max_gb={np.ceil(needed):.0f}."
            )

    def solve(self, data: Dataset, context: Context, config: Config) -> State:
        weights = _inverse_gram(positives(data), float(config.l2))
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, 0)
        return {"weights": weights}

    def sums(self, users: Indices) -> Floats:
        return self.events[users] @ self.arrays["weights"]


def _inverse_gram(events: Seen, l2: float) -> Floats:
    """The inverse of X'X + l2 I, by Cholesky, within one items-by-items array."""
    count, items = events.shape[1], events.T.tocsr()
    square = np.empty((count, count), np.float32)
    for part in blocks(count):
        square[part] = (items[part] @ events).toarray()
    np.fill_diagonal(square, square.diagonal() + l2)
    # LAPACK overwrites the transpose, which has Fortran's order, and leaves our lower triangle.
    factor, failed = spotrf(square.T, overwrite_a=True)
    if failed:
        raise TrainingError(f"ease cannot be solved with l2={l2:g}. Raise l2.")
    inverse: Floats = spotri(factor, overwrite_c=True)[0].T
    for part in blocks(count):
        inverse[part, part.start :] += np.tril(inverse[part.start :, part], -1).T
    return inverse
