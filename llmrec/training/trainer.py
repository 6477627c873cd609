"""The training loop."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Annotated, Literal, TypeAlias

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from llmrec.data import Dataset
from llmrec.errors import TrainingError
from llmrec.models.base import Context
from llmrec.models.graph import user_item_graph
from llmrec.models.network import Batch, Network
from llmrec.models.own import ByUser
from llmrec.models.sequential import Sequential
from llmrec.training.hooks import Hooks
from llmrec.training.optimizer import RowAdam
from llmrec.training.resources import torch_threads
from llmrec.training.samples import Samples, UserSamples
from llmrec.training.sequences import SequenceSamples

#: Validation ranks the catalogue for at most this many users.
VALIDATION_USERS = 25_000
#: A setting for ``Trainer.span``.
Epochs: TypeAlias = Annotated[int, Field(ge=0)] | Literal["auto"]


@dataclass(frozen=True)
class Checkpoint:
    weights: dict[str, Tensor]
    moments: list[Tensor]
    steps: int
    epoch: int
    rng: np.random.Generator
    graph: Tensor | None


def samples_for(network: Network, data: Dataset, device: str) -> Samples:
    if isinstance(network, Sequential):
        return SequenceSamples(data, network, device)
    if isinstance(network, ByUser):
        return UserSamples(data, network, device)
    return Samples(data, network.config, device)


class Trainer:
    """Trains one network, and is what its defences' hooks are given."""

    def __init__(
        self, network: Network, data: Dataset, context: Context, native: bool = True
    ) -> None:
        network.native = native and context.device == "cpu"
        network.build(data)
        self.begin(network, context)
        self.replace_data(data)

    def begin(self, network: Network, context: Context) -> None:
        """Take on a network that has been built."""
        self.network, self.context = network, context
        network.to(context.device)
        self.optimizer = self.optimizer_for(network)
        #: The defences whose hooks the loop calls.
        self.active: list[Hooks] = []
        #: Epochs finished.
        self.epoch = 0
        self._rng = context.rng("samples")
        self._losses: list[float] = []

    def optimizer_for(self, module: nn.Module) -> RowAdam:
        """A fresh optimiser with the network's rates."""
        network = self.network
        return RowAdam(module, network.config.lr, network.native, network.dense_rate)

    def replace_data(self, data: Dataset) -> None:
        """Train on other events of the same users and items from the next epoch on."""
        self.data = data
        self.samples = samples_for(self.network, data, self.context.device)
        if "graph" in self.network.offers:
            self._graph = self.network.graph = user_item_graph(data).to(self.context.device)

    def fit(self, defenses: Sequence[Hooks] = ()) -> None:
        """Pre-train, train to convergence, and let each defence refine the result."""
        for hooks in defenses:
            hooks.pretrain(self)
        self.active = [hooks for hooks in defenses if not hooks.joins_late]
        stage: Callable[[], float] = self.converge
        for hooks in reversed(self.active):
            stage = partial(hooks.train, self, stage)
        score = stage()
        for hooks in defenses:
            if hooks.joins_late:
                self.active = [each for each in defenses if each is hooks or each in self.active]
                self.context.findings.epoch_seconds.clear()
            score = hooks.refine(self, score)

    def converge(self, most: int | None = None) -> float:
        """Train until validation stops improving, go back to the best epoch, and give its score."""
        config = self.network.config
        best, kept, waited, done = -math.inf, None, 0, 0
        most = most or config.epochs
        while done < most and waited < config.patience:
            epochs = min(self._validation_interval(), most - done)
            score = self.run(epochs)
            done, waited = done + epochs, waited + epochs
            if kept is None or score > best:
                best, kept, waited = score, self.checkpoint(), 0
        assert kept is not None
        self.restore(kept)
        return best

    def run(self, epochs: int) -> float:
        """Train for so many epochs, and give the validation score."""
        self.network.train()
        for _ in range(epochs):
            started = time.perf_counter()
            self._epoch()
            self.context.findings.epoch_seconds.append(time.perf_counter() - started)
        self.network.eval()
        with torch.no_grad():
            score = self.context.validate(self.network)
        self.context.observe(epochs, fmean(self._losses or [math.nan]), score)
        self._losses.clear()
        for hooks in self.active:
            score = hooks.judge(score, self)
        return score

    @contextmanager
    def only(self, defenses: Sequence[Hooks]) -> Iterator[None]:
        """Train with just these defences' hooks for a while."""
        before, self.active = self.active, list(defenses)
        yield
        self.active = before

    def span(self, epochs: Epochs, usual: int) -> int:
        """A number of epochs as it was given, or MF's ``usual`` one at this network's pace."""
        return math.ceil(usual / self.network.pace) if epochs == "auto" else epochs

    def budget(self, epochs: Epochs, usual: int) -> int:
        """The ``span`` of a further stage, which is no longer than the first may be."""
        return min(self.span(epochs, usual), self.network.config.epochs)

    def checkpoint(self) -> Checkpoint:
        state = self.network.state_dict(), self.optimizer.moments, self.optimizer.steps
        graph = getattr(self.network, "graph", None)
        return Checkpoint(*copy.deepcopy(state), self.epoch, copy.deepcopy(self._rng), graph)

    def restore(self, checkpoint: Checkpoint) -> None:
        self.network.load_state_dict(checkpoint.weights)
        self.optimizer.moments = copy.deepcopy(checkpoint.moments)
        self.optimizer.steps, self.epoch = checkpoint.steps, checkpoint.epoch
        self._rng = copy.deepcopy(checkpoint.rng)
        if checkpoint.graph is not None:
            self.network.graph = checkpoint.graph

    def loss(self, batch: Batch) -> Tensor:
        """The objective of one batch, as the active defences have shaped it."""
        forward = self.network.forward(batch)
        losses = forward.losses
        for hooks in self.active:
            losses = hooks.wrap_loss(losses, forward, self)
        for hooks in self.active:
            if (weights := hooks.weigh_samples(forward, self)) is not None:
                losses = losses * weights
        return losses.mean() + forward.penalty

    def _epoch(self) -> None:
        if "graph" in self.network.offers:
            self.network.graph = self._graph
            for hooks in self.active:
                self.network.graph = hooks.transform_graph(self.network.graph, self)
        step: Callable[[Batch], None] = self._step
        for hooks in reversed(self.active):
            step = partial(hooks.step, trainer=self, proceed=step)
        # PyTorch's idle threads spin, and would take the cores from the core's.
        with torch_threads(1) if self.network.in_core else nullcontext():
            for batch in self.samples.epoch(self._rng):
                for hooks in self.active:
                    batch = hooks.choose_samples(batch, self)
                step(batch)
        self.epoch += 1
        for hooks in self.active:
            hooks.end_epoch(self)

    def _step(self, batch: Batch) -> None:
        loss = self.loss(batch)
        self._losses.append(loss.item())
        if not math.isfinite(self._losses[-1]):
            raise TrainingError(
                f"The loss became {loss.item()} in epoch {self.epoch + 1}. "
                "Lower the learning rate or the defence's strength."
            )
        loss.backward()
        self.optimizer.step()

    def _validation_interval(self) -> int:
        """Epochs between validations, such that ranking costs less than training does."""
        scores = min(self.data.n_users, VALIDATION_USERS) * self.data.n_items
        epochs = min(max(round(scores / self.samples.count / 70), 5), 25)
        return min(self.span("auto", epochs), self.network.config.patience)
