from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.adversarial.shifting import WeightShifting
from llmrec.models.network import Pass
from llmrec.models.perturbation import Perturbation
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer


class OneSiteAtATime(WeightShifting):
    """Each site is shifted as a whole, in a pass of its own."""

    radii: ClassVar[tuple[float, ...]] = (0.04, 0.02, 0.01, 0.003)

    def shares(self) -> list[float]:
        """The weight of each site's pass against the others."""
        return [1] * len(self.sites)

    def shifted_losses(self, forward: Pass, trainer: Trainer) -> Tensor:
        shifts, shares = self.shifts(forward, trainer), forward.losses.new_tensor(self.shares())
        passes = [trainer.network.shifted(forward.batch, {n: shifts[n]}) for n in self.sites]
        return shares / shares.sum() @ torch.stack(passes)

    def length(self, trainer: Trainer) -> float:
        return float(trainer.network.get_parameter(self.sites[0]).norm())


@register(
    "acae",
    family="adversarial",
    fidelity="reconstructed",
    paper="yuan2019autoencoder",
    needs={"autoencoder"},
    baseline="cae",
)
class AdversarialAutoencoder(OneSiteAtATime):
    """Trains an autoencoder on the worst small shift of its decoder, and of its encoder.

    Each matrix moves by a Frobenius length of eps, in a pass of its own. The users' vectors are not
    shifted. `auto` takes the largest of four radii that keeps the validation score. It follows a
    replication, and not the authors' code.
    """

    sites = ("decoder.weight", "encoder.weight")

    class Config(OneSiteAtATime.Config):
        decoder: float = Field(10, ge=0, description="Weight of its pass against the encoder's.")

    config: Config

    def shares(self) -> list[float]:
        return [self.config.decoder, 1]

    def perturbation(self, tensors: dict[str, Tensor]) -> Perturbation:
        return Perturbation(self.eps, "whole")
