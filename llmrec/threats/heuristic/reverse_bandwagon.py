import numpy as np
from pydantic import Field

from llmrec.models.base import Indices
from llmrec.registry.declaration import register
from llmrec.threats.brief import Brief, Goal
from llmrec.threats.heuristic import Heuristic


@register(
    "reverse-bandwagon",
    family="heuristic",
    fidelity="reconstructed",
    paper="mobasher2007toward",
    needs={"ratings"},
)
class ReverseBandwagon(Heuristic):
    """Fakes that bury the targets by tying them to widely disliked items.

    Each gives the bottom rating to the targets and to the much-rated items of lowest mean. Its
    other items are those of the `random` attack. Only a model that reads ratings can be misled so.
    """

    class Config(Heuristic.Config):
        goal: Goal = Field("nuke", description="Raise the targets, lower them, or spoil accuracy.")
        disliked: int = Field(25, ge=0, description="The most disliked items in a profile.")
        raters: int = Field(
            10, ge=1, description="The fewest ratings of such an item, if any has so many."
        )

    config: Config

    def selected(self, brief: Brief, counts: Indices) -> list[Indices]:
        popularity, means, _ = brief.statistics
        known = brief.chart[
            popularity[brief.chart] >= min(self.config.raters, popularity[brief.chart[0]])
        ]
        worst = known[np.argsort(means[known], kind="stable")][: self.config.disliked]
        return [worst[:count] for count in counts]

    def selected_rating(self, brief: Brief) -> float:
        return float(brief.scale[0])
