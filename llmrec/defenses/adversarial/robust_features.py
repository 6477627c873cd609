from collections.abc import Callable
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.base import Defense
from llmrec.models.content.visual_bpr import Lesson, Update, VisualBpr
from llmrec.models.perturbation import Perturbation
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.trainer import Trainer


def projected(how: Perturbation) -> Lesson:
    """Find each batch's worst shifts, and then take one step on them."""

    def lesson(pictures: Tensor, losses: Callable[[Tensor], Tensor], update: Update) -> None:
        shifts = how.shifts({"": pictures}, lambda at: losses((pictures + at[""]).clamp(0, 1)))
        update((pictures + shifts[""]).clamp(0, 1))

    return lesson


def free(how: Perturbation, replays: int) -> Lesson:
    """Replay each batch. One backward pass moves both the weights and the shifts, which persist."""
    held: dict[int, Tensor] = {}

    def lesson(pictures: Tensor, losses: Callable[[Tensor], Tensor], update: Update) -> None:
        shift = held.get(len(pictures), torch.zeros_like(pictures))
        for _ in range(replays):
            shift = how.stepped("", shift, update((pictures + shift).clamp(0, 1)))
        held[len(pictures)] = shift

    return lesson


@register(
    "robust-features",
    family="adversarial",
    fidelity="reconstructed",
    paper="anelli2021study",
    needs={"pictures"},
    baseline="visual-bpr",
)
class RobustFeatures(Defense):
    """Takes items' features from an extractor that was trained on adversarial pictures.

    The recommender then trains as usual. The authors use ready-made robust weights; here the small
    extractor is trained again, and projected steps start from the clean picture. It has been
    checked on drawn pictures only, which were made to have a feature that a small change erases.
    """

    class Config(MethodConfig):
        eps: float = Field(8, ge=0, le=255, description="The most that a colour moves, of 255.")
        variant: Literal["projected", "free"] = Field(
            "projected", description="Steps for each batch's shifts, or replays that share a pass."
        )
        steps: int = Field(4, ge=1, le=100, description="Gradient steps, or replays, for a batch.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        network, eps, steps = trainer.network, self.config.eps / 255, self.config.steps
        assert isinstance(network, VisualBpr)
        epochs, lesson = network.config.lessons, projected(Perturbation(eps, "max", steps=steps))
        if self.config.variant == "free":
            epochs, lesson = -(-epochs // steps), free(Perturbation(eps, "max"), steps)
        if eps:
            network.take_features(network.study(epochs, lesson))
