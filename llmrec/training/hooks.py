"""Where a defence can act. Each hook does nothing until a subclass overrides it.

Composed defences are called from left to right, each given what the one before returned.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from torch import Tensor

from llmrec.data import Dataset
from llmrec.models.base import Context, Ranker
from llmrec.models.network import Batch, Pass

if TYPE_CHECKING:
    from llmrec.training.trainer import Trainer


class Hooks:
    # Around any model.

    def edit_data(self, data: Dataset, context: Context) -> Dataset:
        """Change the events before training. Keep the users and items: see ``with_events``."""
        return data

    def wrap_fit(
        self, fit: Callable[[Dataset, Context], Ranker], data: Dataset, context: Context
    ) -> Ranker:
        """Run whole fits, each of a fresh model, and return what serves the lists.

        To filter the output, return a ``Ranker`` that wraps the fitted one.
        """
        return fit(data, context)

    # Around the training of a network.

    #: Whether the hooks inside the loop wait for ``refine``, when the network has converged.
    joins_late: ClassVar[bool] = False

    def pretrain(self, trainer: Trainer) -> None:
        """Prepare, once the network is built and before its first epoch."""

    def train(self, trainer: Trainer, proceed: Callable[[], float]) -> float:
        """Run the main stage, and give the validation score of the network that it leaves.

        ``proceed()`` trains until convergence. A defence may call it for several strengths.
        """
        return proceed()

    def refine(self, trainer: Trainer, score: float) -> float:
        """Carry on from a trained network with that validation score, and give the new one."""
        return score

    # Inside the loop.

    def transform_graph(self, graph: Tensor, trainer: Trainer) -> Tensor:
        """Give the sparse users-by-items graph for the coming epoch."""
        return graph

    def choose_samples(self, batch: Batch, trainer: Trainer) -> Batch:
        return batch

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        """Change each sample's loss. Adding a scalar adds a term to the batch's mean."""
        return losses

    def weigh_samples(self, forward: Pass, trainer: Trainer) -> Tensor | None:
        """Give a factor for each sample's loss."""
        return None

    def step(self, batch: Batch, trainer: Trainer, proceed: Callable[[Batch], None]) -> None:
        """Take the optimiser step, for which ``proceed(batch)`` is the ordinary one."""
        proceed(batch)

    def end_epoch(self, trainer: Trainer) -> None:
        """Act between epochs, for instance by ``trainer.replace_data``."""

    def judge(self, score: float, trainer: Trainer) -> float:
        """Change the validation score by which checkpoints are compared."""
        return score
