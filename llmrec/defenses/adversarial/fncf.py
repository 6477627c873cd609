import copy

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from llmrec.defenses.refinement import Refinement
from llmrec.models.ncf import NeuralMatrixFactorization
from llmrec.models.network import Batch, Network, Pass
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer


def layers(network: Network, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """The two hidden layers and the score, for the positives and for the negatives."""
    assert isinstance(network, NeuralMatrixFactorization)
    items = network.items.rows(torch.cat([batch.positives, batch.negatives]), network.native)
    users = network.users.rows(batch.users, network.native)
    return network.head.layers(users, items.view(2, *users.shape))


@register(
    "fncf",
    family="adversarial",
    fidelity="reconstructed",
    paper="du2019enhancing",
    needs={"hidden-layers"},
    baseline="ncf",
)
class NoisyDistillation(Refinement):
    """Distils a neural model into a student whose hidden layers are shaken by random noise.

    The trained network is frozen as the teacher. The student, which starts as its copy, learns to
    match each hidden layer in turn, and then the labels and the teacher's softened outputs. It is
    served without noise. This follows the paper's abstract, which has no gradient-based adversary,
    and not the survey's account. The formulas are ours.
    """

    usual = 30

    class Config(Refinement.Config):
        noise: float = Field(0.1, ge=0, description="Deviation of the noise in each hidden layer.")
        weight: float = Field(1, ge=0, description="Weight of the teacher's outputs.")
        temperature: float = Field(2, gt=0, description="Divides both networks' scores.")
        hints: int = Field(2, ge=0, description="Epochs for matching each hidden layer.")

    config: Config

    def acts(self) -> bool:
        return bool(self.config.noise or self.config.weight)

    def carry_on(self, trainer: Trainer, epochs: int) -> float:
        student = trainer.network
        assert isinstance(student, NeuralMatrixFactorization)
        self.teacher = copy.deepcopy(student).eval()
        student.head.noise = self.config.noise
        for layer in (0, 1):
            self.hint(trainer, layer)
        return trainer.converge(epochs)

    def hint(self, trainer: Trainer, layer: int) -> None:
        """Train the student, up to this layer, to give the teacher's values there."""
        student = trainer.network.train()
        optimizer = trainer.optimizer_for(student)
        optimizer.rate /= 5
        for _ in range(self.config.hints if self.config.noise else 0):
            for batch in trainer.samples.epoch(self.rng):
                with torch.no_grad():
                    wanted = layers(self.teacher, batch)[layer]
                mse_loss(layers(student, batch)[layer], wanted).backward()
                optimizer.step()

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        with torch.no_grad():
            wanted = (layers(self.teacher, forward.batch)[-1] / self.config.temperature).sigmoid()
        logits = torch.stack(forward.scores()) / self.config.temperature
        soft = binary_cross_entropy_with_logits(logits, wanted, reduction="none").sum(dim=0)
        return losses + self.config.weight * soft
