"""The bi-level loop: an attack proposes profiles, and the surrogate is retrained to judge them."""

from abc import abstractmethod
from collections.abc import Generator
from contextlib import suppress
from typing import Annotated, ClassVar, TypeAlias

import numpy as np
from pydantic import Field

from llmrec.data import Dataset
from llmrec.errors import IncompatibleError
from llmrec.registry.declaration import Search
from llmrec.seeds import draw_seed
from llmrec.threats.brief import Brief, Profile
from llmrec.threats.injection import Injection
from llmrec.threats.optimized.surrogate import Surrogate
from llmrec.training.resources import seeded

#: Each proposal is sent its objective.
Proposals: TypeAlias = Generator[list[Profile], float, None]
#: The most fakes times the items that they may touch.
MOST_CELLS = 100_000_000


class Optimized(Injection):
    """It never sees the victim. The best proposal on the surrogate is kept."""

    sees = frozenset({"events"})
    #: Whether it learns ratings. Otherwise it learns which items to choose.
    rates: ClassVar[bool] = False

    class Config(Injection.Config):
        rounds: int = Field(10, ge=0, le=10_000, description="Rounds of learning. 0: its start.")
        dim: int = Field(32, ge=1, le=128, description="Length of the surrogate's vectors.")
        l2: Annotated[float, Search(3, 300)] = Field(
            30, gt=0, description="Penalty on the squared length of the surrogate's vectors."
        )

    config: Config

    @abstractmethod
    def propose(self, brief: Brief, surrogate: Surrogate) -> Proposals:
        """The first proposal is made before any learning."""

    def check(self, data: Dataset) -> None:
        super().check(data)
        fakes = self.config.size * data.n_users
        if fakes * min(data.n_items, self.config.size * len(data)) > MOST_CELLS:
            raise IncompatibleError(
                f"{self.about.name} cannot hold {fakes:,.0f} fakes over {data.n_items:,} items. "
                "Lower its size, or sample the users."
            )

    def craft(self, brief: Brief) -> list[Profile]:
        rated = len(brief.scale) > 1 and (self.rates or brief.goal == "nuke")
        surrogate = Surrogate(brief, self.config.dim, self.config.l2, rated)
        #: The objective of each proposal.
        self.progress: list[float] = []
        with seeded(draw_seed(brief.rng)), suppress(StopIteration):
            proposals = self.propose(brief, surrogate)
            best = proposal = next(proposals)
            while True:
                objective = surrogate.judge(proposal)
                if objective > max(self.progress, default=-np.inf):
                    best = proposal
                self.progress.append(objective)
                if not self.config.rounds:
                    break
                proposal = proposals.send(objective)
        return best


class Choosing(Optimized):
    """One that chooses each fake's items among the popular ones."""

    class Config(Optimized.Config):
        pool: Annotated[int, Search(100, 1000)] = Field(
            500, ge=1, le=10_000, description="The popular items to choose from, at least."
        )

    config: Config

    def pool(self, brief: Brief) -> np.ndarray:
        return brief.chart[: max(self.config.pool, 2 * brief.places.max())]

    def at_random(self, brief: Brief) -> list[Profile]:
        return brief.profiles(brief.rng.permutation(self.pool(brief)) for _ in brief.lengths)
