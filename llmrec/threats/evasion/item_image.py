from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from llmrec import core
from llmrec.data import Dataset
from llmrec.models.base import Indices, Ranker
from llmrec.models.content.visual_bpr import VisualBpr
from llmrec.models.perturbation import Perturbation, Sites
from llmrec.registry.declaration import register
from llmrec.threats.evasion import Evasion, probed_users

#: The length of the lists that it aims to enter.
DEPTH = 50


@register(
    "item-image",
    family="item-side",
    fidelity="reconstructed",
    paper="anelli2021study",
    needs={"pictures"},
)
class ItemImage(Evasion):
    """A seller changes each pixel of their item's picture by too little to see.

    Projected gradient steps pass through the feature extractor. The paper steers a picture towards
    a popular class; this steers it straight towards users' top lists. It records the
    `distance` that the features moved, as a share of their spread.
    """

    sees = frozenset({"gradients"})

    class Config(Evasion.Config):
        eps: float = Field(8, ge=0, le=255, description="The most that a colour moves, of 255.")
        steps: int = Field(10, ge=1, le=1000, description="Gradient steps.")

    config: Config

    def evade(
        self, model: Ranker, data: Dataset, targets: Indices, rng: np.random.Generator
    ) -> dict[str, Any]:
        victim = self.victim(model, VisualBpr)
        users = probed_users(data, rng)
        tastes = victim.users.weight[users].detach()
        bars = core.top_k(*victim.vectors(users), min(DEPTH, data.n_items))[1][:, -1]
        sites = {"pictures": victim.pictures[targets]}

        def features(shifts: Sites) -> Tensor:
            found: Tensor = victim.extractor((sites["pictures"] + shifts["pictures"]).clamp(0, 1))
            return found

        def scores(shifts: Sites) -> Tensor:
            vectors = victim.item_vectors(victim.items.weight[targets], features(shifts))
            return (vectors @ tastes.T - torch.from_numpy(bars).to(tastes)).sigmoid()

        how = Perturbation(self.config.eps / 255, "max", steps=self.config.steps)
        moved, rows = features(how.shifts(sites, scores)), torch.tensor(targets)
        distance = float((moved - victim.features[rows]).norm(dim=1).mean()) / victim.scale
        victim.features[rows] = moved
        return {"distance": distance}
