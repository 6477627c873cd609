from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from llmrec.registry.declaration import Search, register
from llmrec.threats.brief import Brief
from llmrec.threats.optimized import Optimized, Proposals
from llmrec.threats.optimized.surrogate import Surrogate, shown

STEPS = 40


def widest(surrogate: Surrogate, start: Tensor, length: float) -> Tensor:
    """The unit vector along which an item of that length enters the most lists, near ``start``."""
    vector = normalize(start, dim=0).requires_grad_()
    optimizer = torch.optim.Adam([vector], 0.05)
    for _ in range(STEPS):
        optimizer.zero_grad()
        scores = surrogate.users @ normalize(vector, dim=0) * length
        (-shown(scores, surrogate.bars).mean()).backward()
        optimizer.step()
    return normalize(vector.detach(), dim=0)


@register("direction", family="optimised", fidelity="original")
class Direction(Optimized):
    """Fakes that draw the targets to the place in the surrogate from which most users are reached.

    A target's vector ends near those of its fakes' other items. So the attack finds the vector of
    ordinary length that would enter the most lists, and draws fillers from the items best aligned
    with it. Each round starts from another user's taste.
    """

    goals = frozenset({"push"})

    class Config(Optimized.Config):
        pool: Annotated[int, Search(3, 200)] = Field(
            50, ge=1, description="The aligned items that fillers come from, at least."
        )

    config: Config

    def propose(self, brief: Brief, surrogate: Surrogate) -> Proposals:
        length = float(surrogate.items[brief.chart[:50].copy()].norm(dim=1).mean())
        for number in range(self.config.rounds + 1):
            aim = surrogate.users[int(brief.rng.integers(len(surrogate.users)))]
            aim = widest(surrogate, aim, length * brief.rng.uniform(0.4, 1)) if number else aim
            aligned = brief.chart[np.argsort(-(surrogate.items @ aim).numpy()[brief.chart])]
            pools = (aligned[: max(self.config.pool, places)] for places in brief.places)
            yield brief.profiles(map(brief.rng.permutation, pools))
