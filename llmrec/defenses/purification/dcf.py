import math
from collections.abc import Callable
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import softplus

from llmrec.data import Dataset
from llmrec.defenses.judges import Doubts, EventJudge, highest
from llmrec.models.network import Pass
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.training.judging import pair_losses
from llmrec.training.search import Strength
from llmrec.training.trainer import Trainer

SHARES = (0.0, 0.004, 0.01, 0.03, 0.06, 0.12, 0.25)
#: Epochs, at MF's pace, until the full share is dropped. Relabelling takes twice as long.
RAMP = 30


class Ledger:
    """Each pair's damped losses over the last few epochs, and how often it was kept."""

    def __init__(self, pairs: int, window: int, device: str) -> None:
        self._epochs = torch.zeros(window, 3, pairs, device=device)
        self._sums, self._counts, self._kept = self._totals = self._epochs.sum(dim=0)

    def enter(self, rows: Tensor, losses: Tensor) -> None:
        self._sums.index_add_(0, rows, (losses + losses.square() / 2).log1p())
        self._counts.index_add_(0, rows, torch.ones_like(losses))

    def keep(self, rows: Tensor, kept: Tensor) -> None:
        self._kept.index_add_(0, rows, kept)

    def bounds(self, rows: Tensor, epoch: int, caution: float) -> Tensor:
        discount = caution * (epoch + caution * math.log(2 * epoch) / epoch**2)
        means = self._sums.take(rows) / self._counts.take(rows)
        return torch.relu(means - discount / (self._kept.take(rows) + 2 - caution))

    def turn(self) -> None:
        """End an epoch, and forget the oldest."""
        latest = self._totals - self._epochs[1:].sum(dim=0)
        self._epochs = torch.cat([self._epochs[1:], latest[None]])
        self._totals.copy_(self._epochs[1:].sum(dim=0))


@register(
    "dcf",
    family="purification",
    fidelity="checked",
    paper="he2024double",
    needs={"losses"},
)
class DoubleCorrection(EventJudge):
    """Drops the pairs whose loss stays high over several epochs, and relabels the worst of them.

    A pair is ranked by a lower bound on its mean damped loss, which is lower the less often it was
    kept, so that a hard pair gets another chance. Of those dropped, the top share is trained as a
    negative. This follows the paper, where the authors' code never flips a label. By default the
    share is chosen on validation data, in three or more fits.
    """

    class Config(MethodConfig):
        drop: Annotated[
            Annotated[float, Field(ge=0, lt=1)] | Literal["auto"], Search(0.004, 0.3)
        ] = Field("auto", description="The share dropped. auto: the best on validation.")
        relabel: float = Field(0.05, ge=0, le=1, description="Share of those that is relabelled.")
        window: int = Field(3, ge=1, le=20, description="Epochs over which a loss is averaged.")
        caution: float = Field(
            0.001, ge=0, lt=1, description="Size of a rarely kept pair's discount."
        )

    config: Config

    def train(self, trainer: Trainer, proceed: Callable[[], float]) -> float:
        self.drop = Strength(trainer, self, "drop")

        def attempt() -> float:
            self._data: Dataset | None = None
            return proceed()

        return self.drop.settle(SHARES, attempt)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        if not self.drop.value:
            return losses
        if self._data is not trainer.data:  # a fresh start, or another defence has replaced it
            self._data, device = trainer.data, trainer.context.device
            self.ledger = Ledger(trainer.data.matrix.nnz, self.config.window, device)
        rows, ramp = (
            forward.batch.rows,
            min(trainer.span("auto", RAMP), trainer.network.config.epochs / 3),
        )
        self.ledger.enter(rows, forward.losses.detach())
        bounds = self.ledger.bounds(rows, trainer.epoch + 1, self.config.caution)
        dropped = bounds.topk(
            int(len(rows) * self.drop.value * min(1, trainer.epoch / ramp))
        ).indices
        flipped = dropped[
            : int(len(dropped) * self.config.relabel * min(1, trainer.epoch / ramp / 2))
        ]
        kept = torch.ones_like(bounds).index_fill_(0, dropped, 0)
        self.ledger.keep(rows, kept)
        positive, negative = (each.index_select(0, flipped) for each in forward.scores())
        total = (losses * kept).index_add(0, flipped, softplus(positive - negative.detach()))
        return total * (len(rows) / (len(rows) - len(dropped)))

    def end_epoch(self, trainer: Trainer) -> None:
        if self._data is trainer.data:
            self.ledger.turn()

    def doubts(self, trainer: Trainer) -> Doubts:
        return highest(pair_losses(trainer), self.drop.value)
