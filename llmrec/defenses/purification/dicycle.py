from pydantic import Field

from llmrec.defenses.base import Defense
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.trainer import Trainer


@register(
    "dicycle",
    family="purification",
    fidelity="reconstructed",
    paper="xie2022denoising",
    needs={"cycles"},
    baseline="time-cycle",
)
class CycleGate(Defense):
    """Reads a user's rhythm only from the events that are like the candidate.

    An event's time counts by (1 + cosine) / 2 of its item and the candidate, and not at all below
    the threshold. Noise here means irrelevance to the candidate, and not the inconsistent timing
    that the survey describes. The gate is part of the saved model.
    """

    class Config(MethodConfig):
        threshold: float = Field(0.5, ge=0, le=1, description="The least likeness that counts.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        trainer.network.get_buffer("threshold").fill_(self.config.threshold)
