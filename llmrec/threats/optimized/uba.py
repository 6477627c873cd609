from typing import Annotated

import numpy as np
import torch
from pydantic import Field

from llmrec.models.base import Floats, Indices
from llmrec.registry.declaration import Search, register
from llmrec.threats.brief import Brief, Profile
from llmrec.threats.optimized import Optimized, Proposals
from llmrec.threats.optimized.surrogate import Surrogate


def allocate(chances: Floats, budget: int) -> Indices:
    """For each row a column. Their numbers sum to ``budget``, and their entries to the most."""
    best, choices = np.append(0, np.full(budget, -np.inf)), []
    for row in chances:
        options = np.full((len(row), budget + 1), -np.inf)
        for spent, chance in enumerate(row[: budget + 1]):
            options[spent, spent:] = best[: budget + 1 - spent] + chance
        best = options.max(axis=0)
        choices.append(options.argmax(axis=0))
    shares = np.zeros(len(chances), np.int64)
    for user in reversed(range(len(chances))):
        shares[user] = choices[user][budget - shares.sum()]
    return shares


@register("uba", family="optimised", fidelity="reconstructed", paper="wang2024uplift")
class UpliftBudget(Optimized):
    """Fakes modelled on a chosen audience, and shared out by the uplift that each would bring.

    For each user of a random audience, the surrogate tells the uplift from adding b copies of that
    user, and a knapsack then spends the fakes. The paper counts that user's own chance of being
    shown the targets. All fakes move the same targets, so here the whole audience's counts.
    Exposure is still reported over all users. The copies are plain templates.
    """

    goals = frozenset({"push"})

    class Config(Optimized.Config):
        rounds: int = Field(1, ge=0, le=1, description="0 shares the fakes out evenly.")
        audience: int = Field(50, ge=1, description="Users to reach, or more if the fakes need it.")
        most: Annotated[int, Search(2, 30)] = Field(
            6, ge=1, le=100, description="The most fakes for one user."
        )

    config: Config

    def propose(self, brief: Brief, surrogate: Surrogate) -> Proposals:
        fakes, most = len(brief.lengths), self.config.most
        count = max(self.config.audience, -(-2 * fakes // most))
        users = brief.rng.permutation(len(surrogate.users))[:count]
        surrogate.audience[np.setdiff1d(np.arange(len(surrogate.users)), users)] = 0

        def copies(of: Indices) -> list[Profile]:
            return [brief.template(fake, user) for fake, user in enumerate(surrogate.known[of])]

        yield copies(np.resize(users, fakes))
        chances = np.zeros((len(users), most + 1))
        for row, user in zip(chances, users, strict=True):
            profile = brief.template(int(brief.lengths.argmax()), surrogate.known[user])
            arena = surrogate.arena([profile])
            chosen, values = arena.encode([profile])
            fake = arena.fakes_for(chosen, values, arena.items)
            for added in range(most + 1):
                items = arena.items_for(
                    *(torch.tile(x, (added, 1)) for x in (chosen, values, fake))
                )
                row[added] = arena.exposure(items)
        yield copies(users.repeat(allocate(chances, fakes)))
