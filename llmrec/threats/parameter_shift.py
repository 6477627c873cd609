from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field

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
    move along one epoch's gradient. The paper's shifts have a fixed length; these are a share of
    the typical one, so that a model gains nothing by merely growing.
    """

    sees = frozenset({"gradients"})

    class Config(MethodConfig):
        eps: float = Field(
            0.3, ge=0, description="Size of the shifts, over that of what they move."
        )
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
        weights = [each for each in network.parameters() if each.requires_grad and each.dim() > 1]
        device, native, network.native = str(weights[0].device), network.native, False
        network.zero_grad()
        with seeded(draw_seed(rng), device):
            for batch in samples_for(network, data, device).epoch(rng):
                network.forward(batch).losses.sum().backward()
            tables = {each.weight for each in network.modules() if isinstance(each, Table)}
            for weight in weights:
                if (slope := weight.grad) is None:
                    continue
                size = float(weight.detach().norm()) * self.config.eps
                rows = Perturbation(size / len(weight) ** 0.5)
                how = rows if weight in tables else Perturbation(size, "whole")
                random = self.config.direction == "random"
                weight.data += how.along("", torch.randn_like(slope) if random else slope)
        network.zero_grad()
        network.native = native
        return {}
