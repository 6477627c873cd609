from collections.abc import Callable
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.base import Defense
from llmrec.models.network import Pass
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.training.search import Strength
from llmrec.training.trainer import Trainer

STRENGTHS = (0.0, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)


def root_weights(losses: Tensor, items: Tensor, strength: float, pool: str) -> Tensor:
    """Weights of mean 1 that turn the mean loss's gradient into the smoothed R1 norm's."""
    pooled = torch.bincount(items, losses)[items]
    if pool == "mean":
        pooled /= torch.bincount(items)[items]
    weights = (1 + strength * pooled / losses.mean().clamp_min(1e-24)).rsqrt()
    return weights / weights.mean()


@register(
    "r1",
    family="regularization",
    fidelity="reconstructed",
    paper="zhang2017robust",
    needs={"losses"},
)
class R1Norm(Defense):
    """Takes the root of each item's loss, so that items which fit badly cannot dominate.

    The survey's equation 16 minimises the sum over items of sqrt(S), where S is the item's summed
    squared error. Its gradient is that of the plain loss with weights 1 / sqrt(S), and those are
    applied here, scaled to mean 1 so that the model's own penalty keeps its weight. The paper
    factorises ratings with non-negative multiplicative updates; this is reconstructed from the
    equation for any model, with S taken over the batch's samples of one positive item.

    The equation gives every item a term for every user, but in a batch S grows with an item's
    popularity. `pool=sum` then favours rare items, which is where misclicks fall, and does worse
    than no defence. So the default minimises the sum of n * sqrt(S / n) for items of n samples,
    which has the same minimum when all n are equal.

    The root is smoothed by adding the batch's mean loss over `strength` beneath it: 0 is the plain
    loss, and large values are the R1 norm. By default it is chosen on validation data, in three or
    more fits.
    """

    class Config(MethodConfig):
        strength: Annotated[
            Annotated[float, Field(ge=0, le=1e12)] | Literal["auto"], Search(0.1, 100)
        ] = Field(
            "auto", description="Higher is nearer to the R1 norm. auto: the best on validation."
        )
        pool: Literal["mean", "sum"] = Field(
            "mean", description="Take the root of the mean, or of the sum, of an item's losses."
        )

    config: Config

    def train(self, trainer: Trainer, proceed: Callable[[], float]) -> float:
        self.strength = Strength(trainer, self, "strength")
        return self.strength.settle(STRENGTHS, proceed)

    def weigh_samples(self, forward: Pass, trainer: Trainer) -> Tensor | None:
        if not (strength := self.strength.value):
            return None
        losses, items = forward.losses.detach(), forward.batch.positives
        return root_weights(losses, items, strength, self.config.pool)
