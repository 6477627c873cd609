"""Training on the worst small shift of something, and choosing how small."""

import math
from abc import ABC, abstractmethod
from functools import partial
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.base import Defense
from llmrec.models.network import Pass
from llmrec.models.perturbation import Perturbation
from llmrec.registry.declaration import MethodConfig, Search
from llmrec.training.trainer import Trainer

#: Vectors that fall below this share of their length are on their way to zero.
SHRUNK = 0.95
#: However much plain training would lose by going on, this share of the score is the least bar.
LEAST = 0.95


class Shifting(Defense, ABC):
    """From the trained model, it minimises loss + weight * shifted loss.

    `auto` steps down through ``radii`` until one keeps both the validation score and ``length``.
    If none does, it takes the largest that did for a fifth of the epochs, or else leaves the model
    as it was. A network that is not ``steady`` is compared with as many plain epochs, trains for no
    longer than it has so far, and has its two losses averaged: until Adam adapted, their sum would
    double every step.
    """

    joins_late = True
    #: The radii that `auto` tries, as shares of ``scale``.
    radii: ClassVar[tuple[float, ...]]

    class Config(MethodConfig):
        eps: Annotated[Annotated[float, Field(ge=0)] | Literal["auto"], Search(0.05, 1.5)] = Field(
            "auto", description="Length of the shifts. auto: the largest safe one, by validation."
        )
        weight: float = Field(1, ge=0, description="Weight of the loss at the shifted vectors.")
        epochs: Annotated[int, Field(ge=1)] | Literal["auto"] = Field(
            "auto", description="Adversarial epochs; at most the model's. auto: 75 at MF's pace."
        )
        keep: float = Field(
            0.98, gt=0, le=1, description="Share of the validation score that `auto` must keep."
        )

    config: Config

    @abstractmethod
    def shifted_losses(self, forward: Pass, trainer: Trainer) -> Tensor:
        """Each sample's loss at the worst shifts of size ``self.eps``."""

    @abstractmethod
    def length(self, trainer: Trainer) -> float:
        """The typical length of what is shifted."""

    def scale(self, trainer: Trainer) -> float:
        return self.length(trainer)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        total = losses.add(self.shifted_losses(forward, trainer), alpha=self.config.weight)
        return total if trainer.network.steady else total / (1 + self.config.weight)

    def refine(self, trainer: Trainer, score: float) -> float:
        epochs = trainer.budget(self.config.epochs, 75)
        if self.config.epochs == "auto" and not trainer.network.steady:
            epochs = min(epochs, max(trainer.epoch, 5))
        self.eps = 0.0 if self.config.eps == "auto" else self.config.eps
        if self.config.weight and self.config.eps == "auto":
            score = self._largest_radius(trainer, score, epochs)
            trainer.context.findings.chosen[f"{self.about.name}.eps"] = self.eps
        elif self.config.weight and self.eps:
            score = trainer.run(epochs)
        if not self.config.weight or not self.eps:
            trainer.active.remove(self)
        return score

    def _largest_radius(self, trainer: Trainer, plain: float, epochs: int) -> float:
        measure = torch.no_grad()(partial(self.length, trainer))
        start, scale = trainer.checkpoint(), torch.no_grad()(self.scale)(trainer)
        trial = (epochs + 4) // 5  # most radii that fail have done so by then
        stretches, fallback = (trial, epochs - trial), None
        bars = [(plain, measure())] * 2
        if not trainer.network.steady:
            with trainer.only([each for each in trainer.active if each is not self]):
                bars = [(min(plain, trainer.run(n)), measure()) for n in stretches]
            trainer.restore(start)
        least = [self.config.keep * max(score, LEAST * plain) for score, _ in bars]

        def attempt(stage: int) -> float:
            score = trainer.run(stretches[stage])
            return score if measure() >= SHRUNK * bars[stage][1] else -math.inf

        for share in self.radii:
            self.eps = float(f"{share * scale:.2g}")
            early = attempt(0)
            if early >= least[0] and fallback is None:
                fallback = self.eps, early, trainer.checkpoint()
            if early >= 0.9 * least[0] and (score := attempt(1)) >= least[1]:
                return score
            trainer.restore(start)
        self.eps, score, kept = fallback or (0.0, plain, start)
        trainer.restore(kept)
        return score


class WeightShifting(Shifting):
    """Shifts a network's own tensors, so a row has one shift for all the samples that read it."""

    radii: ClassVar[tuple[float, ...]] = (0.25, 0.15, 0.08, 0.03)
    #: Names of parameters or buffers. The first one's rows give ``length``.
    sites: ClassVar[tuple[str, ...]]

    def perturbation(self, tensors: dict[str, Tensor]) -> Perturbation:
        return Perturbation(self.eps)

    def shifts(self, forward: Pass, trainer: Trainer) -> dict[str, Tensor]:
        network = trainer.network
        tensors = network.tensors(self.sites)
        clean = forward.losses if all(each.requires_grad for each in tensors.values()) else None
        losses = partial(network.shifted, forward.batch)
        return self.perturbation(tensors).shifts(tensors, losses, clean)

    def shifted_losses(self, forward: Pass, trainer: Trainer) -> Tensor:
        return trainer.network.shifted(forward.batch, self.shifts(forward, trainer))

    def length(self, trainer: Trainer) -> float:
        (table,) = trainer.network.tensors(self.sites[:1]).values()
        return float(table.norm()) / math.sqrt(len(table))
