from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.base import Defense
from llmrec.models.network import Pass
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.training.search import Strength
from llmrec.training.trainer import Trainer

STRENGTHS = (0.0, 0.015, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 2.0)


def scaled_norms(vectors: Tensor, k: float) -> Tensor:
    """Each row's Lk norm, over that of a row of ones."""
    norms: Tensor = torch.linalg.vector_norm(vectors, k, dim=-1)
    return norms.div(vectors.shape[-1] ** (1 / k))


@register(
    "lk-norm",
    family="regularization",
    fidelity="reconstructed",
    paper="zhang2023robust",
    needs={"losses", "sites"},
)
class LkNorm(Defense):
    """Penalises the Lk norm of the model's vectors, which leaves it less room to fit noise.

    It minimises loss + strength * norm, the survey's equation 15, on top of the model's own
    penalty. k = 1 draws small coordinates towards zero. k = 2 shrinks whole vectors, by their
    length and not its square. The survey gives no settings: k = 2 had the better validation scores
    under misclicks, and by default the strength is chosen on validation data.

    The equation has one norm of all parameters. Here each of a sample's vectors has its own, so
    that a step moves only the rows which it trains, and it is divided by dim^(1/k), so that a
    strength means much the same for every k. Training carries on from the converged model: a norm
    pulls as hard on small vectors as on large ones, and can hold an untrained model at zero.
    """

    joins_late = True

    class Config(MethodConfig):
        k: float = Field(2, ge=1, le=8, description="The order of the norm.")
        strength: Annotated[Annotated[float, Field(ge=0)] | Literal["auto"], Search(0.01, 1)] = (
            Field("auto", description="Weight of the norm. auto: the best on validation.")
        )

    config: Config

    def refine(self, trainer: Trainer, score: float) -> float:
        self.strength = Strength(trainer, self, "strength")
        return self.strength.settle(
            STRENGTHS, lambda: trainer.converge() if self.strength.value else score
        )

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        if not (strength := self.strength.value):
            return losses
        norms = (scaled_norms(site, self.config.k).mean() for site in forward.sites().values())
        return losses + strength * sum(norms)
