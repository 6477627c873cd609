import math
from typing import Annotated, ClassVar, Literal

import numpy as np
import torch
from implicit.cpu.als import AlternatingLeastSquares
from pydantic import Field
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from llmrec.data import Dataset
from llmrec.models.base import Context, Floats, Indices, VectorModel
from llmrec.models.solved import Solved, State, positives
from llmrec.registry.declaration import MethodConfig, Search, register

Strength = Annotated[float, Field(gt=0, le=1e6)] | Literal["auto"]


@register("als", family="collaborative", fidelity="reconstructed", paper="hu2008collaborative")
class Als(VectorModel, Solved):
    """Matrix factorisation of all pairs, by weighted alternating least squares (iALS).

    A pair with an event is fitted to 1 with weight 1 + alpha, whatever its rating, and every other
    pair to 0 with weight 1. With `ratings`, the lower half of the scale is fitted to 0, and the
    extra weight grows towards both ends. The implicit library does the solving, by conjugate
    gradients. A user with no events is served the mean user's list.
    """

    class Config(MethodConfig):
        dim: int = Field(64, ge=1, le=4096, description="Length of the learned vectors.")
        epochs: int = Field(30, ge=1, description="The most rounds of least squares.")
        patience: int = Field(
            5, ge=1, description="Epochs between validations. The first with no gain is the last."
        )
        l2: Annotated[Strength, Search(1, 300)] = Field(
            "auto",
            description="Penalty on the vectors' squared length. auto: chosen on validation data.",
        )
        alpha: Annotated[Strength, Search(0.3, 100)] = Field(
            "auto", description="Extra weight of an event. auto: chosen on validation data."
        )
        ratings: bool = Field(
            False, description="Count low ratings as dislikes, and weigh events by their ratings."
        )

    config: Config
    ladders: ClassVar = {
        "l2": (1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0),
        "alpha": (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0),
    }

    def solve(self, data: Dataset, context: Context, config: Config) -> State:
        weights, known = csr_matrix(positives(data)), data.lengths > 0
        if config.ratings and (span := np.ptp(data.matrix.data)):
            liking = 2 * (data.matrix.data - data.matrix.data.min()) / span - 1
            signed = np.where(liking < 0, -1, 1) + float(config.alpha) * liking
            weights.data = (signed / (1 + float(config.alpha))).astype(np.float32)
        seconds = context.findings.epoch_seconds
        seconds.clear()
        best, kept = -math.inf, State()
        with threadpool_limits(1, "blas"):  # implicit has threads of its own
            solver = AlternatingLeastSquares(
                factors=config.dim,
                regularization=config.l2,
                alpha=1 + float(config.alpha),
                num_threads=torch.get_num_threads(),
                random_state=context.rng("als"),
            )
            for done in range(0, config.epochs, config.patience):
                solver.iterations = min(config.patience, config.epochs - done)
                solver.fit(weights, False, callback=lambda _epoch, took, _: seconds.append(took))
                users = solver.user_factors.copy()
                users[~known] = users[known].mean(axis=0)
                self.restore(data, {"users": users, "items": solver.item_factors.copy()})
                if (score := context.validate(self)) <= best:
                    break
                best, kept = score, self.state()
        return kept

    def vectors(self, users: Indices) -> tuple[Floats, Floats]:
        return self.arrays["users"][users], self.arrays["items"]
