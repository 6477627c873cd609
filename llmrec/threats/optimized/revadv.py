from typing import Annotated

import torch
from pydantic import Field
from torch.nn.functional import normalize

from llmrec.registry.declaration import Search, register
from llmrec.threats.brief import Brief
from llmrec.threats.optimized import Choosing, Proposals
from llmrec.threats.optimized.surrogate import Arena, Surrogate


@register("revadv", family="optimised", fidelity="reconstructed", paper="tang2020revisiting")
class RevAdv(Choosing):
    """Copies of real users, whose clicks are moved by a gradient taken through retraining.

    The loss is the targets' cross-entropy among all items. Each fake's gradient is normalised and
    followed with momentum. This is the authors' least-squares variant. They keep every entry above
    a threshold; here a fake keeps its highest, as many as its budget holds. Their momentum of
    0.95 then swaps every item at once, and does worse than the starting copies.
    """

    class Config(Choosing.Config):
        rounds: int = Field(20, ge=0, le=10_000, description="Rounds of learning. 0: its start.")
        step: Annotated[float, Search(0.2, 5)] = Field(1, ge=0, description="Length of a step.")
        momentum: float = Field(0.5, ge=0, lt=1, description="Share of a step that carries on.")

    config: Config

    def propose(self, brief: Brief, surrogate: Surrogate) -> Proposals:
        yield (profiles := brief.templates())
        arena = surrogate.arena(profiles, self.pool(brief))
        clicks = arena.encode(profiles)[0]
        velocity = torch.zeros_like(clicks)
        for _ in range(self.config.rounds):
            chosen, values = arena.encode(profiles)
            items = arena.retrain(chosen.requires_grad_(), values)
            (slope,) = torch.autograd.grad(arena.loss(items, Arena.cross_entropy), chosen)
            slope[:, : len(brief.targets)] = 0
            velocity = self.config.momentum * velocity - normalize(slope)
            clicks += self.config.step * velocity
            yield (profiles := brief.profiles(arena.ranked(clicks)))
