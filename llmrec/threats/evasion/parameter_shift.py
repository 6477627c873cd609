from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from llmrec.data import Dataset
from llmrec.models.base import Indices, Ranker, Seen
from llmrec.models.network import Network
from llmrec.models.perturbation import Perturbation
from llmrec.models.tables import Table
from llmrec.registry.declaration import MethodConfig, register
from llmrec.seeds import draw_seed
from llmrec.threats.base import Perturbed
from llmrec.threats.evasion import Evasion
from llmrec.training.resources import seeded
from llmrec.training.trainer import samples_for


@register(
    "parameter-shift",
    family="parameter",
    fidelity="reconstructed",
    paper="he2018adversarial",
    needs={"parameters"},
)
class ParameterShift(Evasion):
    """Moves a trained network's parameters a little, in the way that raises its loss most.

    Nobody can do this to a live system. It measures how sharp the model's minimum is, which most
    adversarial training was designed to mend. Each table's rows, and each other matrix as a whole,
    move along an epoch's gradient. At a minimum the first gradient is mostly noise, so there are
    several steps, where the paper has one. Its shifts have a fixed length; these are a share of the
    typical one, so that a model gains nothing by merely growing.
    """

    sees = frozenset({"gradients"})

    class Config(MethodConfig):
        eps: float = Field(
            0.2, ge=0, description="Size of the shifts, over that of what they move."
        )
        steps: int = Field(4, ge=1, le=100, description="Projected steps, each of one epoch.")
        direction: Literal["worst", "random"] = Field(
            "worst", description="Follow the gradient, or move at random."
        )

    config: Config  # type: ignore[assignment]

    def check(self, data: Dataset) -> None:
        """It has no targets to check."""

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        return Perturbed.untouched(data)

    def evade(
        self, model: Ranker, data: Dataset, targets: Indices, rng: np.random.Generator
    ) -> dict[str, Any]:
        network = self.victim(model, Network)  # type: ignore[type-abstract]
        tables = {each.weight for each in network.modules() if isinstance(each, Table)}
        weights = [each for each in network.parameters() if each.requires_grad and each.dim() > 1]
        starts, shifts = [each.detach().clone() for each in weights], dict[int, Tensor]()
        random = self.config.direction == "random"
        steps = 1 if random else self.config.steps
        device, native, network.native = str(weights[0].device), network.native, False
        with seeded(draw_seed(rng), device):
            samples = samples_for(network, data, device)
            for _ in range(steps):
                network.zero_grad()
                for batch in samples.epoch(rng):
                    network.forward(batch).losses.sum().backward()
                for place, (weight, start) in enumerate(zip(weights, starts, strict=True)):
                    if weight.grad is None:
                        continue
                    size = float(start.norm()) * self.config.eps
                    rows = Perturbation(size / len(weight) ** 0.5, steps=steps)
                    how = rows if weight in tables else Perturbation(size, "whole", steps=steps)
                    slope = torch.randn_like(start) if random else weight.grad
                    shifts[place] = how.stepped("", shifts.get(place), slope)
                    weight.data = start + shifts[place]
        network.zero_grad()
        network.native = native
        return {}
