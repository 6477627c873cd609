from pydantic import Field
from torch import Tensor

from llmrec.data.features import Change
from llmrec.defenses.base import Defense
from llmrec.models.factorization import Factorization, FeaturePass
from llmrec.models.network import Pass
from llmrec.registry.declaration import MethodConfig, Several, register
from llmrec.training.trainer import Trainer


@register(
    "robust-fm",
    family="certified",
    fidelity="reconstructed",
    paper="liu2020certifiable",
    needs={"features"},
    baseline="fm",
)
class RobustFM(Defense):
    """Trains a factorization machine on each instance as a few changed features would leave it.

    The loss is that of the score after its worst shift within the budget (the survey's equation
    14). The paper takes a bound on that shift. Here the core finds the changes themselves, greedily
    or by a search, and the gradient flows through the changed instance. The shift goes against the
    label: against the prediction, as the survey has it, a wrong prediction would be rewarded. It
    guards one prediction against changed input, and is no defence against fake users.
    """

    class Config(MethodConfig):
        budget: int = Field(1, ge=0, le=64, description="How many changes an instance may get.")
        mutable: Several[str] = Field(
            (), description="The fields that may change. Default: the history, or all but the ids."
        )
        change: Change = Field(
            "auto", description="Flip single features, or replace the values of one-hot fields."
        )
        weight: float = Field(
            1, ge=0, le=1, description="The changed instance's share of the loss."
        )
        nodes: int = Field(
            0, ge=0, description="Sets of changes tried for an instance beyond the greedy one."
        )

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        assert isinstance(trainer.network, Factorization)
        self.changes = trainer.network.features.changes(self.config.mutable, self.config.change)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        assert isinstance(forward, FeaturePass)
        if not (self.config.weight and self.config.budget):
            return losses
        worst = forward.worst_changes(self.changes, self.config.budget, self.config.nodes)
        return losses + self.config.weight * (worst - forward.losses)
