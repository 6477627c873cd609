from collections import deque
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.refinement import Refinement
from llmrec.models.network import Pass
from llmrec.registry.declaration import Search, register
from llmrec.training.judging import pair_scores
from llmrec.training.trainer import Trainer


@register(
    "sharpcf",
    family="adversarial",
    fidelity="reconstructed",
    paper="chen2023adversarial",
    needs={"triple-vectors"},
)
class Trajectory(Refinement):
    """Seeks a flat minimum with no shifted pass, by holding scores near those of `lag` epochs ago.

    It adds weight * (s - s')^2 for each positive, where s' was that pair's score then. An epoch
    here draws pairs at random, so all their scores are noted at its end. It starts from the trained
    model. It is meant to help accuracy, and gives no protection against fake users.
    """

    usual = 100

    class Config(Refinement.Config):
        weight: Annotated[float, Search(0.01, 10)] = Field(
            1, ge=0, description="Weight of the squared change in a score."
        )
        lag: int = Field(3, ge=1, le=50, description="Epochs back to the scores that are held to.")

    config: Config

    def acts(self) -> bool:
        return self.config.weight > 0

    def carry_on(self, trainer: Trainer, epochs: int) -> float:
        self.past: deque[Tensor] = deque(maxlen=self.config.lag)
        self.end_epoch(trainer)
        return trainer.converge(epochs)

    def end_epoch(self, trainer: Trainer) -> None:
        self.past.append(pair_scores(trainer))

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        if len(self.past[0]) != trainer.data.matrix.nnz:  # another defence replaced the data
            return losses
        change = forward.scores()[0] - self.past[0].take(forward.batch.rows)
        return torch.addcmul(losses, change, change, value=self.config.weight)
