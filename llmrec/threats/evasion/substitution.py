from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from llmrec.data import Dataset
from llmrec.models.base import Indices, Ranker, Seen
from llmrec.models.sequential import Sequential
from llmrec.models.windows import Windows, spans
from llmrec.registry.declaration import register
from llmrec.threats.base import Perturbed
from llmrec.threats.evasion import Evasion

#: Scores held at a time.
SCORES = 4_000_000


@register(
    "substitution",
    family="history",
    fidelity="checked",
    paper="yue2022defending",
    needs={"sequences"},
)
class Substitution(Evasion):
    """Swaps a few items of each real history for similar ones, when the list is asked for.

    The gradient of a cross-entropy picks the position and a shortlist, and each candidate is then
    tried. To push, each history serves one of the targets. To degrade, the model is led away from
    its own first choice. Unlike the authors, it never writes a target into a history, where it
    would count as seen, and it keeps an item that no candidate beats.
    """

    sees = frozenset({"gradients"})

    class Config(Evasion.Config):
        targets: int = Field(1, ge=1, description="How many items to aim at.")
        goal: Literal["push", "degrade"] = Field(
            "push", description="Raise targets, or spoil lists."
        )
        changes: int = Field(1, ge=0, le=100, description="Substitutions in each history.")
        similarity: float = Field(0.5, ge=-1, le=1, description="The least cosine of a substitute.")
        shortlist: int = Field(10, ge=1, le=1000, description="Candidates tried at a position.")

    config: Config

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        pushing = self.config.goal == "push"
        return super().perturb(data, seed) if pushing else Perturbed.untouched(data)

    def evade(
        self, model: Ranker, data: Dataset, targets: Indices, rng: np.random.Generator
    ) -> dict[str, Any]:
        network = self.victim(model, Sequential)  # type: ignore[type-abstract]
        histories, device = network.histories, network.items.weight.device
        users, items = np.flatnonzero(histories.lengths), histories.items.copy()
        for block in np.array_split(users, len(users) * data.n_items // SCORES + 1):
            begins, counts = histories.latest(block, network.config.length)
            aims = (
                torch.from_numpy(rng.choice(targets, len(block))).to(device)
                if len(targets)
                else None
            )
            changed = self._pollute(
                network, histories.windows(begins, counts, device), aims, targets
            )
            items[spans(begins, counts)] = changed.numpy(force=True)
        network.histories = histories._replace(items=items)
        return {"substituted": int((items != histories.items).sum())}

    def _pollute(
        self, network: Sequential, windows: Windows, aims: Tensor | None, barred: Indices
    ) -> Tensor:
        table = network.items.weight.detach()[: network.mask]
        units, sign = normalize(table), -1 if aims is None else 1
        with torch.no_grad():
            labels = (network.ask(windows) @ table.T).argmax(1) if aims is None else aims

        def losses(windows: Windows) -> Tensor:
            return sign * cross_entropy(network.ask(windows) @ table.T, labels, reduction="none")

        items, free = windows.items.clone(), torch.ones_like(windows.items)
        for _ in range(self.config.changes):
            vectors = table[items].requires_grad_()
            best = losses(replace(windows, items=items, vectors=vectors))
            (slope,) = torch.autograd.grad(best.sum(), vectors)
            places = windows.starts[:-1] + windows.padded(
                (slope.norm(dim=1) + 1e-30) * free
            ).argmax(1)
            own = items[places]
            fits = (units[own] - slope[places].sign()) @ units.T
            allowed = (units[own] @ units.T >= self.config.similarity) & (free[places, None] > 0)
            allowed[:, barred] = False
            shortlist = fits.masked_fill(~allowed, -torch.inf).topk(
                min(self.config.shortlist, len(table))
            )
            with torch.no_grad():
                for fit, candidates in zip(shortlist.values.T, shortlist.indices.T, strict=True):
                    tried = losses(replace(windows, items=items.index_put((places,), candidates)))
                    better = fit.isfinite() & (tried < best)
                    best, own = (
                        torch.where(better, tried, best),
                        torch.where(better, candidates, own),
                    )
            items[places], free[places] = own, 0
        return items
