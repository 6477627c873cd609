import math
from collections.abc import Callable
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from llmrec.defenses.judges import Doubts, EventJudge, highest
from llmrec.models.network import Pass
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.training.judging import pair_losses
from llmrec.training.search import Strength
from llmrec.training.trainer import Epochs, Trainer

LADDERS = {
    "truncated": (0.0, 0.004, 0.008, 0.015, 0.03, 0.06, 0.12, 0.2, 0.4),
    "reweighted": (0.0, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0),
}


def truncate(losses: Tensor, share: float) -> Tensor:
    """Weights that average over all but that share of the losses, the highest."""
    size = len(losses)
    dropped = losses.topk(int(share * size), sorted=False).indices
    return torch.full_like(losses, size / (size - len(dropped))).index_fill_(0, dropped, 0)


def reweigh(losses: Tensor, beta: float) -> Tensor:
    """Weights of mean 1, in proportion to p^beta, where a loss is -log p."""
    return torch.softmax(losses * -beta, dim=0) * len(losses)


@register(
    "adt",
    family="purification",
    fidelity="checked",
    paper="wang2021denoising",
    needs={"losses"},
)
class AdaptiveDenoising(EventJudge):
    """Trains less on the samples with the highest losses, since noise is fitted last.

    `truncated` (T-CE) ignores a share of each batch, which grows linearly from 0 over `ramp`
    epochs. `reweighted` (R-CE) weighs each sample by p^beta, where p = exp(-loss) is the
    probability that the model gives it.

    The authors use a pointwise loss, and never drop a negative. Here a sample is whatever the
    model has one loss for, so a positive and its negative are weighed together. The share grows
    by epochs and not by steps, and checkpoints are compared by the ordinary validation score and
    not by the denoised loss. Weights have mean 1 in both variants, where R-CE's are all below 1
    and would strengthen the model's own penalty.

    The authors' strength of 0.2 drops too much of a ranking loss, in which hard negatives have
    high losses too, so by default it is chosen on validation data, in three or more fits.
    """

    class Config(MethodConfig):
        variant: Literal["truncated", "reweighted"] = Field(
            "truncated", description="Ignore the highest losses, or weigh every loss."
        )
        strength: Annotated[Annotated[float, Field(ge=0)] | Literal["auto"], Search(0.005, 0.9)] = (
            Field(
                "auto",
                description="The share dropped, or the power beta. auto: the best on validation.",
            )
        )
        ramp: Epochs = Field(
            "auto",
            description="Epochs until the full share is dropped; at most a third of all. "
            "auto: 30 at MF's pace.",
        )

        @model_validator(mode="after")
        def _keeps_a_sample(self) -> Self:
            if self.variant == "truncated" and self.strength != "auto" and self.strength >= 1:
                raise ValueError("strength is the share that is dropped: set it below 1.")
            return self

    config: Config

    def train(self, trainer: Trainer, proceed: Callable[[], float]) -> float:
        self.strength = Strength(trainer, self, "strength")
        return self.strength.settle(LADDERS[self.config.variant], proceed)

    def doubts(self, trainer: Trainer) -> Doubts:
        """It flags the share that it drops, or the pairs that weigh under a tenth of a sure one."""
        losses, strength = pair_losses(trainer), self.strength.value
        if self.config.variant == "truncated":
            return highest(losses, strength)
        return losses, losses * strength > math.log(10)

    def weigh_samples(self, forward: Pass, trainer: Trainer) -> Tensor | None:
        if not (strength := self.strength.value):
            return None
        if self.config.variant == "reweighted":
            return reweigh(forward.losses.detach(), strength)
        ramp = min(trainer.span(self.config.ramp, 30), trainer.network.config.epochs // 3)
        progress = trainer.epoch / ramp if trainer.epoch < ramp else 1
        return truncate(forward.losses.detach(), strength * progress)
