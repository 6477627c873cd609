from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.defenses.refinement import Refinement
from llmrec.models.gates import arm_slope
from llmrec.models.network import Batch, Pass
from llmrec.models.sequential.transformer import Block
from llmrec.registry.declaration import register
from llmrec.seeds import draw_seed
from llmrec.training.optimizer import RowAdam
from llmrec.training.resources import seeded
from llmrec.training.trainer import Trainer

START = 2.0


def served_gates(logits: Tensor) -> Tensor:
    return logits.detach().sigmoid() * (logits > 0)


def jacobian_squares(before: Tensor, after: Tensor) -> Tensor:
    """An unbiased estimate of the squared Frobenius norm of a map's Jacobian, for each row."""
    (slope,) = torch.autograd.grad(after, before, torch.randn_like(after), create_graph=True)
    return slope.square().sum() / len(slope)


@register(
    "rec-denoiser",
    family="regularization",
    fidelity="reconstructed",
    paper="chen2022denoising",
    needs={"attention"},
    baseline="sasrec",
)
class AttentionDenoiser(Refinement, AuxiliaryDefense):
    """Learns which pairs of positions may attend to each other, and keeps each block smooth.

    Every layer has a binary mask, shared by all users, whose logits follow the ARM estimator and a
    penalty on open entries. Each block's Jacobian is penalised too. Lists use each entry's chance,
    or 0 where that is under a half. It carries on from the converged model at a quarter of its
    rate, and renews the logits once in `interval` steps. Positions count from a window's start.
    """

    class Config(Refinement.Config):
        sparsity: float = Field(0.01, ge=0, description="Penalty on the share of open entries.")
        smoothness: float = Field(0.001, ge=0, description="Penalty on each block's Jacobian.")
        interval: int = Field(4, ge=1, description="Steps between two updates of the masks.")

    config: Config

    def acts(self) -> bool:
        return bool(self.config.sparsity or self.config.smoothness)

    def carry_on(self, trainer: Trainer, epochs: int) -> float:
        self.prepare(trainer)
        trainer.optimizer.rate /= 4
        score = trainer.converge(epochs)
        trainer.optimizer.rate *= 4
        self.gate(served_gates(self.masks[0]))
        return score

    def prepare(self, trainer: Trainer) -> None:
        self.blocks = [each for each in trainer.network.modules() if isinstance(each, Block)]
        size = len(trainer.network.get_parameter("places"))
        self.masks = nn.ParameterList([torch.full((len(self.blocks), size, size), START)])
        self.attach(trainer, self.masks)
        self.optimizer = RowAdam(self.masks, 0.05, native=False)

    def gate(self, gates: Tensor) -> None:
        for block, own in zip(self.blocks, gates, strict=True):
            block.gates = own

    @contextmanager
    def _recording(self) -> Iterator[None]:
        def note(block: nn.Module, given: Any, output: Tensor) -> None:
            if output.requires_grad:
                self._maps[block] = given[0], output

        self._maps: dict[nn.Module, tuple[Tensor, Tensor]] = {}
        handles = [block.register_forward_hook(note) for block in self.blocks]
        yield
        for handle in handles:
            handle.remove()

    def step(self, batch: Batch, trainer: Trainer, proceed: Callable[[Batch], None]) -> None:
        logits, seed = self.masks[0], draw_seed(self.rng)

        def loss(gates: Tensor) -> Tensor:
            self.gate(gates)
            with seeded(seed, trainer.context.device):  # both draws share their dropout
                return trainer.network.forward(batch).losses.mean()

        if not trainer.optimizer.steps % self.config.interval:
            (self.config.sparsity * logits.sigmoid().mean()).backward()
            logits.grad += arm_slope(logits.detach(), loss)
            self.optimizer.step()
        self.gate(logits.detach().sigmoid().bernoulli())
        with self._recording():
            proceed(batch)
        self.gate(served_gates(logits))

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        if not self.config.smoothness:
            return losses
        squares = torch.stack([jacobian_squares(*each) for each in self._maps.values()]).sum()
        return losses + self.config.smoothness * squares / trainer.network.config.dim
