from typing import Annotated

import numpy as np
from pydantic import Field

from llmrec.registry.declaration import Search, register
from llmrec.threats.brief import Brief, Profile
from llmrec.threats.injection import Injection


@register("power-user", family="heuristic", fidelity="reconstructed", paper="wilson2013power")
class PowerUser(Injection):
    """Fakes that copy the most active users, who are the neighbours of many.

    Each takes a random part of one such user's items and ratings, as much as its budget holds.
    """

    sees = frozenset({"events"})

    class Config(Injection.Config):
        users: Annotated[int, Search(1, 200)] = Field(50, ge=1, description="Users to copy.")

    config: Config

    def craft(self, brief: Brief) -> list[Profile]:
        lengths = brief.data.lengths
        top = np.argsort(-lengths, kind="stable")[: min(self.config.users, (lengths > 0).sum())]
        longest_first = np.argsort(-brief.lengths, kind="stable").argsort()
        return [brief.template(fake, top[n % len(top)]) for fake, n in enumerate(longest_first)]
