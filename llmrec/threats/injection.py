"""Attacks that add fake users. The base class sets the budget and enforces it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from llmrec.data import Dataset
from llmrec.errors import IncompatibleError, MethodError
from llmrec.models.base import Indices, Seen
from llmrec.registry.declaration import Search
from llmrec.seeds import stream
from llmrec.threats import obfuscation
from llmrec.threats.base import Perturbed, Threat
from llmrec.threats.brief import Brief as Brief
from llmrec.threats.brief import Goal
from llmrec.threats.brief import Profile as Profile
from llmrec.threats.disguise import add_users
from llmrec.threats.targets import Targeting, rivals

Share = Annotated[float, Field(ge=0, le=1)]
#: The settings that act on ratings.
BLURS = ("noise", "user_shift", "target_shift")


class Injection(Threat):
    """Fake users that push target items, or bury them, or make every list worse.

    Each fake has as many items as a real user drawn at random, targets included, so attacks with
    one seed and size have one budget.
    """

    sees = frozenset({"statistics", "events", "titles"})
    #: What ``craft`` can aim at. Any attack can nuke by pushing rivals.
    goals: ClassVar[frozenset[Goal]] = frozenset({"push", "nuke", "degrade"})

    class Config(Targeting):
        size: Share = Field(0.01, description="Fakes as a share of the real users.")
        goal: Goal = Field("push", description="Raise the targets, lower them, or spoil accuracy.")
        via: Literal["auto", "rivals"] = Field(
            "auto", description="Nuke by pushing rivals. auto: only where it cannot rate them down."
        )
        per_fake: Annotated[int, Field(ge=1)] | Literal["all"] = Field(
            "all", description="The most targets in one profile."
        )
        knowledge: Share = Field(
            1, description="Share of the users whose events the attacker sees."
        )
        arrival: Literal["spread", "burst"] = Field(
            "spread", description="Act over time as real users do, or within a hundredth of it."
        )
        fillers: Share = Field(1, description="Share of the other items kept. 0: targets alone.")
        camouflage: Annotated[Share, Search(0, 0.8, log=False)] = Field(
            0, description="Share of the other items that are replaced by one real user's."
        )
        noise: Annotated[float, Search(0, 1, log=False)] = Field(
            0, ge=0, description="Deviation of the noise on each other item's rating."
        )
        user_shift: Annotated[float, Search(0, 1, log=False)] = Field(
            0, ge=0, description="Deviation of one shift of all those ratings in a profile."
        )
        target_shift: Annotated[Share, Search(0, 1, log=False)] = Field(
            0, description="Share of the fakes that rate targets one step short of the extreme."
        )

    config: Config

    @abstractmethod
    def craft(self, brief: Brief) -> Sequence[Profile]:
        """One profile for each of ``brief.lengths``, with exactly that many distinct items."""

    def check(self, data: Dataset) -> None:
        config, name = self.config, self.about.name
        if config.goal == "degrade" and "degrade" not in self.goals:
            raise IncompatibleError(f"{name} needs targets, so its goal cannot be degrade.")
        if config.arrival == "burst" and "times" not in data.offers:
            raise IncompatibleError(f"A burst needs a time column, which {data.name} lacks.")
        for setting in BLURS:
            if getattr(config, setting) and "ratings" not in data.offers:
                raise IncompatibleError(f"{setting} changes ratings, and {data.name} has none.")
        self.aim(data, 0)

    def aim(self, data: Dataset, seed: int) -> Indices:
        """The items whose exposure is measured."""
        if self.config.goal == "degrade":
            return np.empty(0, np.int64)
        return self.config.choose(data, seed, "head" if self.config.goal == "nuke" else "tail")

    def _by_rivals(self, data: Dataset) -> bool:
        direct = self.config.via == "auto" and "ratings" in data.offers and "nuke" in self.goals
        return self.config.goal == "nuke" and not direct

    def brief(self, data: Dataset, seed: int) -> Brief:
        """The users whom the attacker knows include the donors, so the budget is the same."""
        self.check(data)
        config, targets, goal = self.config, self.aim(data, seed), self.config.goal
        users = stream(seed, "donors").permutation(np.flatnonzero(data.lengths))
        fakes = max(round(config.size * len(users)), config.size > 0)
        if config.knowledge < 1:
            known = users[: max(1, fakes, round(config.knowledge * len(users)))]
            data = data.with_events(data.events.filter(np.isin(data.events["user"], known)))
        if self._by_rivals(data):
            targets, goal = rivals(data, targets), "push"
        most = None if config.per_fake == "all" else config.per_fake
        return Brief.of(data, self.sees, targets, users[:fakes], stream(seed, "threat"), goal, most)

    def profiles(self, brief: Brief) -> list[Profile]:
        """What ``craft`` gives, once it is known to be within the budget, on the rating scale."""
        return [Profile(items, brief.snap(ratings)) for items, ratings in self._crafted(brief)]

    def _crafted(self, brief: Brief) -> Sequence[Profile]:
        budget = brief.lengths.copy()
        profiles = self.craft(brief) if len(budget) else []
        if fault := _overspent(profiles, budget, brief):
            raise MethodError(f"{type(self).__name__}.craft must give {fault}.")
        return profiles

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        config, brief, aim = self.config, self.brief(data, seed), self.aim(data, seed)
        donors, rng, profiles = brief.donors.copy(), stream(seed, "obfuscation"), []
        softened = rng.permutation(len(donors)) < round(config.target_shift * len(donors))
        for profile, donor, soften in zip(self._crafted(brief), donors, softened, strict=True):
            if config.camouflage:
                profile = obfuscation.camouflaged(
                    profile, brief, data, donor, config.camouflage, rng
                )
            if self._by_rivals(data):
                profile = obfuscation.avoiding(profile, aim, data.n_items, rng)
            if config.fillers < 1:
                profile = obfuscation.thinned(profile, brief, config.fillers, rng)
            ratings = obfuscation.blurred(
                profile, brief, config.noise, config.user_shift, soften, rng
            )
            profiles.append(Profile(profile.items, brief.snap(ratings)))
        perturbed = Perturbed.untouched(data)
        if profiles:
            burst = config.arrival == "burst"
            perturbed = add_users(data, donors, profiles, stream(seed, "disguise"), burst)
        return replace(perturbed, targets=aim)


def _overspent(profiles: Sequence[Profile], budget: Indices, brief: Brief) -> str | None:
    if len(profiles) != len(budget):
        return f"{len(budget)} profiles, not {len(profiles)}"
    for (items, ratings), length in zip(profiles, budget, strict=True):
        if not length == len(items) == len(ratings) == len(set(items.tolist())):
            return "each profile as many distinct items and ratings as brief.lengths says"
        if items.min() < 0 or items.max() >= brief.n_items:
            return "items of the catalogue"
        if not brief.scale[0] <= ratings.min() <= ratings.max() <= brief.scale[-1]:
            return "ratings within brief.scale"
    return None
