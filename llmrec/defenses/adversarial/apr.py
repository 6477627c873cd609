import math
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.base import Defense
from llmrec.models.network import Pass
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.training.trainer import Trainer

#: The radii that `auto` tries, as shares of the typical length of a user's vector.
RADII = (0.31, 0.25, 0.2, 0.15, 0.1, 0.06, 0.03)
#: Vectors that fall below this share of their length are on their way to zero.
SHRUNK = 0.95


@register(
    "apr",
    family="adversarial",
    fidelity="checked",
    paper="he2018adversarial",
    needs={"losses", "sites"},
)
class AdversarialRanking(Defense):
    """Also trains on the worst small shift of each sample's vectors.

    From the trained model, it minimises loss(v) + weight * loss(v + shift), where each vector's
    shift has length eps and follows the loss's gradient. Shifts are per sample, where the authors
    sum them per table row.

    Larger radii resist attacks better only up to a point. Past it, lists drift towards the popular
    items, pushed ones included, while accuracy still holds; then the vectors shrink to nothing. So
    `auto` starts at 0.31 of the typical user vector's length, and steps down until a radius keeps
    both the validation score and that length. If none does, it takes the largest that did for a
    fifth of the epochs. Failing that, the model is left as it was and the reported radius is 0.
    A sequential model's states change length in any further training, so there the comparison is
    with as many plain epochs. Its shifts are on each position's state and on its answer's vector.
    Its two losses are averaged: until Adam adapted, their sum would double every step.
    """

    joins_late = True
    radii: ClassVar[tuple[float, ...]] = RADII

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

    def radius(self, forward: Pass) -> Tensor | float:
        return self.eps

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        total = losses.add(forward.worst_case(self.radius(forward)), alpha=self.config.weight)
        return total / (1 + self.config.weight) if "sequences" in trainer.network.offers else total

    def refine(self, trainer: Trainer, score: float) -> float:
        epochs = min(trainer.span(self.config.epochs, 75), trainer.network.config.epochs)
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
        start, length = trainer.checkpoint(), _user_length(trainer)
        trial = (epochs + 4) // 5  # most radii that fail have done so by then
        stretches, fallback = (trial, epochs - trial), None
        bars = [(plain, length)] * 2
        if "sequences" in trainer.network.offers:
            with trainer.only([each for each in trainer.active if each is not self]):
                bars = [(min(plain, trainer.run(n)), _user_length(trainer)) for n in stretches]
            trainer.restore(start)
        least = [self.config.keep * score for score, _ in bars]

        def attempt(stage: int) -> float:
            score = trainer.run(stretches[stage])
            return score if _user_length(trainer) >= SHRUNK * bars[stage][1] else -math.inf

        for share in self.radii:
            self.eps = float(f"{share * length:.2g}")
            early = attempt(0)
            if early >= least[0] and fallback is None:
                fallback = self.eps, early, trainer.checkpoint()
            if early >= 0.9 * least[0] and (score := attempt(1)) >= least[1]:
                return score
            trainer.restore(start)
        self.eps, score, kept = fallback or (0.0, plain, start)
        trainer.restore(kept)
        return score


@torch.no_grad()
def _user_length(trainer: Trainer) -> float:
    """The root mean square length of the user vectors in one fixed batch."""
    batch = next(trainer.samples.epoch(trainer.context.rng("lengths")))
    return float(trainer.network.forward(batch).user_squares().mean().sqrt())
