from typing import Literal

from pydantic import Field

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Classic,
)
from llmrec.defenses.detection.classic.targets import (
    Targeted,
    confirmed,
    upper_cluster,
)
from llmrec.defenses.detection.features import features
from llmrec.models.base import Context, Floats
from llmrec.registry.declaration import register


@register(
    "rd-tia",
    family="detection",
    fidelity="reconstructed",
    paper="zhou2015target",
    needs={"ratings"},
)
class RDTIA(Classic):
    """Pools users by RDMA and their similarity to others, and flags those who share a target.

    Variant b pools the upper of two means of RDMA times per-level DegSim'. Variant a pools those of
    high RDMA and low DegSim, which is weighted by overlap here. Only the abstract was at hand.
    """

    class Config(Targeted):
        variant: Literal["a", "b"] = Field("b", description="How the pool is made.")
        gamma: float = Field(0.6, ge=0, description="a: the least RDMA, as a share of the mean.")
        most: float = Field(1, ge=0, description="a: the highest DegSim, as a share of the mean.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        config = self.config
        second = "weighted" if config.variant == "a" else "per-level"
        values, similar = features(data.matrix, ["rdma", second]).T
        if config.variant == "a":
            pool = (values >= config.gamma * values.mean()) & (
                similar <= config.most * similar.mean()
            )
        else:
            pool = upper_cluster(values := values * similar)
        return confirmed(data.matrix, pool, values, config.theta)
