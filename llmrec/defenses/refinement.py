"""Defences that carry on from a trained network."""

from abc import ABC, abstractmethod
from typing import ClassVar

from pydantic import Field

from llmrec.defenses.base import Defense
from llmrec.registry.declaration import MethodConfig
from llmrec.training.trainer import Epochs, Trainer


class Refinement(Defense, ABC):
    joins_late = True
    #: How many epochs `auto` is, at MF's pace.
    usual: ClassVar[int] = 60

    class Config(MethodConfig):
        epochs: Epochs = Field(
            "auto", description="Further epochs; at most the model's. auto: suits the model's pace."
        )

    config: Config

    @abstractmethod
    def acts(self) -> bool:
        """False for settings of no strength, which leave the network as it is."""

    def carry_on(self, trainer: Trainer, epochs: int) -> float:
        """Train with the hooks, and give the validation score. By default the best epoch stays."""
        return trainer.converge(epochs)

    def refine(self, trainer: Trainer, score: float) -> float:
        self.rng = trainer.context.rng(self.about.name)
        if (epochs := trainer.budget(self.config.epochs, self.usual)) and self.acts():
            return self.carry_on(trainer, epochs)
        trainer.active.remove(self)
        return score
