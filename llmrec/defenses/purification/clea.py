from collections.abc import Callable

from pydantic import Field
from torch import Tensor
from torch.nn.functional import softplus

from llmrec.defenses.refinement import Refinement
from llmrec.models.network import Batch, Pass
from llmrec.models.readers.basket_gru import BasketGru
from llmrec.registry.declaration import register
from llmrec.training.alternation import frozen
from llmrec.training.trainer import Trainer

#: The gate's temperature at first, the share of it that an epoch leaves, and its least.
HOT, COOLING, COLD = 2.0, 0.8, 0.3
#: The positives of a user on which the parts are contrasted.
TARGETS = 2


def parts(gates: Tensor) -> tuple[Tensor, Tensor]:
    """The weights of the relevant sub-basket, and of the rest."""
    return gates * (gates >= 0.5), (1 - gates) * (gates < 0.5)


@register(
    "clea",
    family="purification",
    fidelity="reconstructed",
    paper="qin2021world",
    needs={"sub-baskets"},
    baseline="basket-gru",
)
class ContrastiveBaskets(Refinement):
    """Splits each past basket into what is relevant to the candidate and what is not.

    A learned gate makes the split. The relevant part must predict the next basket better than the
    whole does, and the whole better than the rest; lists use the relevant part. From the trained
    model, the gate and all else train in alternate epochs. Predictions are compared by their
    scores, where the paper takes a softmax over the catalogue for each candidate.
    """

    usual = 30

    class Config(Refinement.Config):
        weight: float = Field(0.1, ge=0, description="Weight of the two comparisons.")

    config: Config

    def acts(self) -> bool:
        return self.config.weight > 0

    def carry_on(self, trainer: Trainer, epochs: int) -> float:
        trainer.network.get_buffer("temperature").fill_(HOT)
        return trainer.converge(epochs)

    def end_epoch(self, trainer: Trainer) -> None:
        trainer.network.get_buffer("temperature").mul_(COOLING).clamp_min_(COLD)

    def step(self, batch: Batch, trainer: Trainer, proceed: Callable[[Batch], None]) -> None:
        gate = trainer.network.get_submodule("gate")
        with frozen(gate) if trainer.epoch % 2 else frozen(trainer.network, but=gate):
            proceed(batch)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        network, batch, items = trainer.network, forward.batch, forward.batch.positives[:, :TARGETS]
        assert isinstance(network, BasketGru)
        weights = *parts(network.relevance(batch, items)), 1.0
        relevant, rest, whole = (network.from_part(batch, items, each) for each in weights)
        contrast = softplus(whole - relevant) + softplus(rest - whole)
        return losses + self.config.weight * contrast.mean(dim=1)
