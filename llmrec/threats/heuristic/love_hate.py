import numpy as np
from pydantic import Field

from llmrec.models.base import Indices
from llmrec.registry.declaration import register
from llmrec.threats.brief import Brief, Goal, Ratings
from llmrec.threats.heuristic import Heuristic


@register(
    "love-hate",
    family="heuristic",
    fidelity="reconstructed",
    paper="mobasher2007toward",
    needs={"ratings"},
)
class LoveHate(Heuristic):
    """Fakes that rate the targets at one end of the scale, and random items at the other.

    That puts a target as far as it can be from its rater's mean. The original buries the targets.
    """

    sees = frozenset()

    class Config(Heuristic.Config):
        goal: Goal = Field("nuke", description="Raise the targets, lower them, or spoil accuracy.")

    def filler_ratings(self, brief: Brief, items: Indices) -> Ratings:
        return np.full(len(items), brief.scale[-1 if brief.goal == "nuke" else 0])
