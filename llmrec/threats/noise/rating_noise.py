import numpy as np
from pydantic import Field

from llmrec.data import Dataset
from llmrec.models.base import Seen
from llmrec.registry.declaration import register
from llmrec.seeds import stream
from llmrec.threats.base import Perturbed
from llmrec.threats.noise import Noise, edited


@register("rating-noise", family="noise", needs={"ratings"})
class RatingNoise(Noise):
    """Real users rate some items a little higher or lower than they mean.

    A rating moves up or down the scale, and inwards where it would leave it. Only a model that
    reads ratings is affected.
    """

    class Config(Noise.Config):
        steps: int = Field(1, ge=1, description="The most steps of the scale that a rating moves.")

    config: Config

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        rng, ratings = stream(seed, "threat"), data.events["rating"].to_numpy()
        scale, levels = np.unique(ratings, return_inverse=True)
        rows = self.some(len(data), rng)
        moves = rng.choice([-1, 1], len(rows)) * rng.integers(1, self.config.steps + 1, len(rows))
        outside = (levels[rows] + moves < 0) | (levels[rows] + moves >= len(scale))
        levels[rows] += np.where(outside, -moves, moves)
        noisy = scale.take(levels, mode="clip")
        return edited(data, data.events.with_columns(rating=noisy), noisy != ratings)
