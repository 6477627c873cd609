"""ALS from the `implicit` library, as a model that llmrec can attack, measure and save.

llmrec run --plugin examples/implicit_model.py --model implicit-als --threat bandwagon
"""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from pydantic import Field
from scipy.sparse import csr_matrix

import llmrec
from llmrec.models.base import Context, Floats, Indices


@llmrec.register("implicit-als", family="collaborative")
class ImplicitALS(llmrec.VectorModel):
    """Weighted matrix factorisation by alternating least squares, from the implicit library.

    Its score is a dot product, so giving the vectors is enough: llmrec ranks, masks and saves.
    """

    class Config(llmrec.MethodConfig):
        dim: int = Field(32, ge=1, description="Length of the learned vectors.")
        epochs: int = Field(15, ge=1, description="Rounds of least squares.")
        l2: float = Field(10, gt=0, description="Penalty on the vectors' squared length.")
        alpha: float = Field(2, gt=0, description="Weight of an event against an absent one.")

    def fit(self, data: llmrec.Dataset, context: Context) -> None:
        self.als = AlternatingLeastSquares(
            factors=self.config.dim,
            iterations=self.config.epochs,
            regularization=self.config.l2,
            alpha=self.config.alpha,
            random_state=context.rng("implicit"),
            num_threads=1,  # a grid runs one fit on each core
        )
        self.als.fit(csr_matrix(data.seen, dtype=np.float32), show_progress=False)

    def vectors(self, users: Indices) -> tuple[Floats, Floats]:
        return self.als.user_factors[users], self.als.item_factors
