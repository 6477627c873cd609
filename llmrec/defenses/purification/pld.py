from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field

from llmrec.defenses.judges import Doubts, EventJudge
from llmrec.models.network import Batch
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.training.judging import pair_losses
from llmrec.training.search import Strength
from llmrec.training.trainer import Epochs, Trainer

TEMPERATURES = (0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)


@register(
    "pld",
    family="purification",
    fidelity="checked",
    paper="zhang2025personalized",
    needs={"losses"},
)
class PersonalizedDenoising(EventJudge):
    """Trains more often on the items that fit each user's own history best.

    For each sample, several of the user's items compete against one negative, and one is drawn
    with probability softmax(-loss / temperature). Nothing is deleted, and losses are compared only
    within a user. The authors' temperature of 0.1 suits their loss scale and can be worse than no
    defence on another, so by default it is chosen on validation data, in three or more fits.

    For a sequential model, the positions of one window compete, each with the items before it.
    """

    class Config(MethodConfig):
        temperature: Annotated[Annotated[float, Field(gt=0)] | Literal["auto"], Search(0.05, 4)] = (
            Field(
                "auto",
                description="Lower values favour low losses more. auto: the best on validation.",
            )
        )
        candidates: int = Field(5, ge=1, le=100, description="Items that compete for each sample.")
        warmup: Epochs = Field(
            "auto", description="Plain epochs first; at most half of all. auto: 5 at MF's pace."
        )

    config: Config

    def train(self, trainer: Trainer, proceed: Callable[[], float]) -> float:
        self.warmup = min(trainer.span(self.config.warmup, 5), trainer.network.config.epochs // 2)
        self.temperature = Strength(trainer, self, "temperature")

        def attempt() -> float:
            self.rng = trainer.context.rng("pld")
            return proceed()

        return self.temperature.settle(TEMPERATURES, attempt)

    def doubts(self, trainer: Trainer) -> Doubts:
        """It flags the pairs that are drawn a tenth as often as one of their user's mean loss."""
        losses, users = pair_losses(trainer), trainer.data.owners
        excess = losses - np.bincount(users, losses)[users] / trainer.data.lengths[users]
        return excess, excess > self.temperature.value * np.log(10)

    def choose_samples(self, batch: Batch, trainer: Trainer) -> Batch:
        if trainer.epoch < self.warmup:
            return batch
        stack = trainer.samples.alternatives(batch, self.config.candidates, self.rng)
        losses = trainer.network.stack_losses(stack)
        chances = torch.softmax(losses * (-1 / self.temperature.value), dim=0)
        return stack.among(trainer.samples.pick(batch, chances, self.rng))
