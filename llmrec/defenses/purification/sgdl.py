from collections import deque
from collections.abc import Callable

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from pydantic import Field
from sklearn.mixture import GaussianMixture
from torch import Tensor, nn
from torch.nn.functional import gumbel_softmax, softplus

from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.defenses.judges import Doubts, EventJudge
from llmrec.defenses.ranks import rank_within
from llmrec.models.base import Floats, Indices
from llmrec.models.mf import MatrixFactorization
from llmrec.models.network import Batch, Pass
from llmrec.models.pairwise import PairwisePass
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.judging import over_pairs, pair_losses
from llmrec.training.optimizer import RowAdam
from llmrec.training.trainer import Trainer

#: The size of the trial step for each sample, and the memorised samples that judge it.
TRIAL, JUDGES = 0.05, 384
#: Added to every weight. Left alone they fall to 0 for all hard samples, and the model underfits.
FLOOR = 0.2


def clean_share(users: Indices, losses: Floats) -> float:
    """The weight of the lower of two Gaussians, fitted to losses scaled within each user."""
    loss = pl.col("loss")
    scaled = ((loss - loss.min()) / (loss.max() - loss.min() + 1e-12)).over("user")
    values = pl.DataFrame({"user": users, "loss": losses}).select(scaled).to_numpy()
    mixture = GaussianMixture(2, means_init=[[0.1], [0.7]], init_params="random", random_state=0)
    mixture.fit(values[:: len(values) // 3000 + 1])
    return float(mixture.weights_[mixture.means_.argmin()])


class Guide(nn.Module):
    """The weight of a loss, and the scheduler that picks which memorised samples to trust."""

    def __init__(self) -> None:
        super().__init__()
        self.weigh = nn.Sequential(nn.Linear(1, 32), nn.ReLU(), nn.Linear(32, 1), nn.Sigmoid())
        self.scheduler, self.choose = nn.LSTMCell(2, 10), nn.Linear(10, 1)

    def weights(self, losses: Tensor) -> Tensor:
        found: Tensor = self.weigh(losses.detach()[:, None])[:, 0] + FLOOR
        return found / found.mean()

    def trial_loss(self, tables: tuple[Tensor, Tensor], batch: Batch, memorised: Batch) -> Tensor:
        """The loss of resampled memorised pairs, after a step on the weighted batch."""
        users, items = (each.detach().requires_grad_() for each in tables)
        losses = PairwisePass(users, items, batch, 0, False).losses
        slopes = torch.autograd.grad(
            self.weights(losses) @ losses, (users, items), create_graph=True
        )
        before = PairwisePass(users, items, memorised, 0, False)
        after = PairwisePass(
            users - TRIAL * slopes[0], items - TRIAL * slopes[1], memorised, 0, False
        )
        first, second = (
            torch.cat([*each.worst_shifts(1).values()], -1) for each in (before, after)
        )
        traits = torch.stack([before.losses, (first * second).sum(-1) / 3], dim=1).detach()
        logits = self.choose(self.scheduler(traits)[0]).T.expand(len(traits), -1)
        return gumbel_softmax(logits, hard=True).mean(dim=0) @ after.losses


@register(
    "sgdl",
    family="purification",
    fidelity="checked",
    paper="gao2022self",
    needs={"triple-vectors"},
)
class SelfGuided(EventJudge, AuxiliaryDefense):
    """Lets the pairs that were memorised first teach a small network how to weigh each loss.

    A pair is memorised if it outranks half of its user's items and as many negatives in most of
    the last epochs. Once as many are memorised as a Gaussian mixture of the losses takes for clean,
    that set is frozen. The weights then learn from how a trial step changes its loss.

    The first phase has the ordinary rate, and lasts at most half of the epochs. The trial step is
    on the output vectors, and is taken once in `interval` steps. Weights have a floor, and
    mean 1.
    """

    class Config(MethodConfig):
        history: int = Field(10, ge=1, le=100, description="Epochs that decide what is memorised.")
        interval: int = Field(20, ge=1, description="Steps between two updates of the weights.")
        lr: float = Field(0.02, gt=0, le=10, description="The rate of the weights' network.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        self.guide, self.rng = Guide(), trainer.context.rng("sgdl")
        self.attach(trainer, self.guide)
        self.optimizer = RowAdam(self.guide, self.config.lr, native=False)
        self.ranked: deque[NDArray[np.bool_]] = deque(maxlen=self.config.history)
        #: The memorised pairs of ``_data``, from the switch on.
        self.memorised: Indices | None = None
        self._data = trainer.data

    def end_epoch(self, trainer: Trainer) -> None:
        if self.memorised is not None:
            return
        if self._data is not trainer.data:  # another defence has replaced it
            self._data = trainer.data
            self.ranked.clear()
        scores = over_pairs(trainer, lambda done: torch.stack(done.scores()), self.rng)
        users, losses = trainer.data.owners, softplus(scores[1] - scores[0]).numpy(force=True)
        ranks = rank_within(np.tile(users, 2), -scores.numpy(force=True).ravel())[: len(users)]
        self.ranked.append(ranks < trainer.data.lengths[users])
        memorised = np.mean(self.ranked, axis=0) >= 0.5
        late = trainer.epoch >= trainer.network.config.epochs // 2
        full = len(self.ranked) == self.config.history
        if late or (full and memorised.mean() >= clean_share(users, losses)):
            self.memorised, self._users = np.flatnonzero(memorised), users
            trainer.context.findings.chosen["sgdl.switch"] = trainer.epoch

    def step(self, batch: Batch, trainer: Trainer, proceed: Callable[[Batch], None]) -> None:
        network = trainer.network
        assert isinstance(network, MatrixFactorization)
        if self.memorised is not None and not trainer.optimizer.steps % self.config.interval:
            rows = self.rng.choice(self.memorised, JUDGES)
            columns = self._users[rows], self._data.matrix.indices[rows], rows
            users, items, own = (torch.from_numpy(each).to(batch.users) for each in columns)
            judges = Batch(users, items, batch.negatives[own % len(batch.users)], own)
            loss = self.guide.trial_loss(network.outputs(), batch, judges)
            loss.backward(inputs=self.optimizer.parameters)
            self.optimizer.step()
        proceed(batch)

    @torch.no_grad()
    def weigh_samples(self, forward: Pass, trainer: Trainer) -> Tensor | None:
        return None if self.memorised is None else self.guide.weights(forward.losses)

    def doubts(self, trainer: Trainer) -> Doubts:
        """It flags the pairs that were not memorised, and that still lose to a random item."""
        losses = pair_losses(trainer)
        learned = self._data.pairs.filter(np.mean(self.ranked, axis=0) >= 0.5)["row"]
        forgotten = ~trainer.data.pairs["row"].is_in(learned.implode()).to_numpy()
        return losses, (losses > np.log(2)) & forgotten
