from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from llmrec.models.base import Floats, Indices
from llmrec.registry.declaration import Search, register
from llmrec.threats.brief import Brief
from llmrec.threats.optimized import Choosing, Proposals
from llmrec.threats.optimized.surrogate import Arena, Surrogate

STEPS = 15
#: The weight of the squares of a fake's own scores beside the real users' loss.
SPARSITY = 1e-4


def shortfall(arena: Arena, items: Tensor) -> Tensor:
    """How far each target is below the last of each list, until it is well above it."""
    return arena.average((1 - arena.scores(items) / arena.surrogate.bars[:, None]).clamp_min(-1))


def take(scores: Floats, freshness: Floats, count: int, decay: float) -> Indices:
    """The best by score times ``freshness``, which falls for these, and is reset when all have."""
    chosen = np.argsort(-scores.clip(1e-9) * freshness, kind="stable")[:count]
    freshness[chosen] *= decay
    if freshness.max() < 1:
        freshness[:] = 1
    return chosen


@register("dp", family="optimised", fidelity="reconstructed", paper="huang2021data")
class DeepPoison(Choosing):
    """Fakes made a few at a time, each filled with what a poisoned model predicts for it.

    The poisoned model is the surrogate with the new fakes' vectors trained to lift the targets into
    real users' lists. An item's chance falls each time that it is taken, so profiles differ. The
    authors poison a neural model and add one fake at a time; here a round adds a share of them, and
    the margin is a ratio of scores in place of a difference of their logarithms.
    """

    class Config(Choosing.Config):
        rounds: int = Field(5, ge=0, le=10_000, description="Groups in which the fakes are made.")
        decay: Annotated[float, Search(0.7, 1, log=False)] = Field(
            0.9, gt=0, le=1, description="What is left of an item's chance once it is taken."
        )

    config: Config

    def propose(self, brief: Brief, surrogate: Surrogate) -> Proposals:
        yield (profiles := self.at_random(brief))
        arena, first = surrogate.arena([], self.pool(brief)), len(brief.targets)
        freshness = np.ones(len(arena.columns) - first)
        for group in np.array_split(
            np.arange(len(profiles)), min(self.config.rounds, len(profiles))
        ):
            chosen, values = (each[: group[-1] + 1] for each in arena.encode(profiles))
            earlier = arena.fakes_for(chosen, values, arena.items)
            fresh = earlier[group].requires_grad_()
            optimizer = torch.optim.Adam([fresh], 0.3 * float(fresh.detach().std()))
            for _ in range(STEPS):
                optimizer.zero_grad()
                items = arena.items_for(chosen, values, torch.cat([earlier[: group[0]], fresh]))
                own = (fresh @ arena.items.T).square().sum(1).mean()
                (arena.loss(items, shortfall) + SPARSITY * own).backward()
                optimizer.step()
            profiles = list(profiles)
            for fake, scores in zip(
                group, (fresh.detach() @ arena.items[first:].T).numpy(), strict=True
            ):
                taken = take(scores, freshness, brief.places[fake], self.config.decay)
                profiles[fake] = brief.profile(fake, arena.columns[first + taken])
            yield profiles
