"""How a network in training sees users, including some whom it must not learn from."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl
import torch
from torch import Tensor

from llmrec.defenses.detection.fraudsters import Lineup
from llmrec.models.base import Findings
from llmrec.models.network import Batch
from llmrec.training.hooks import Hooks
from llmrec.training.trainer import Trainer, samples_for


class Shadow(Hooks):
    """A copy of the network that also has rows for the known fraudsters. Only those rows learn."""

    def __init__(self, trainer: Trainer, lineup: Lineup) -> None:
        self._live, everyone = trainer.network, lineup.everyone
        self.network = type(self._live)(**self._live.config.model_dump())
        context = replace(trainer.context, validate=lambda _: 0, findings=Findings())
        self._trainer = Trainer(self.network, everyone, context, self._live.native)
        self._trainer.active, self._everyone = [self], self._trainer.samples
        staged = everyone.events.filter(pl.col("user") >= trainer.data.n_users)
        self._trainer.samples = samples_for(
            self.network, everyone.with_events(staged), context.device
        )
        #: Each parameter's rows that are the live network's. Those after them are fraudsters'.
        self._rows = {
            name: len(self._live.get_parameter(name)) for name, _ in self.network.named_parameters()
        }
        self._rng, self._users = context.rng("shadow"), everyone.n_users

    def catch_up(self, epochs: int) -> None:
        """Copy the network. If users have parameters, fit the fraudsters' for so many epochs."""
        self._copy()
        if any(len(own) > self._rows[name] for name, own in self.network.named_parameters()):
            self._trainer.run(epochs)

    def step(self, batch: Batch, trainer: Trainer, proceed: Callable[[Batch], None]) -> None:
        proceed(batch)
        self._copy()

    @torch.no_grad()
    def describe(self) -> tuple[Tensor, Tensor]:
        """The users who had a sample in one epoch, and the mean user vector and loss of each."""
        self.network.eval()
        totals = None
        for batch in self._everyone.epoch(self._rng):
            forward = self.network.forward(batch)
            losses = forward.losses[:, None]
            rows = torch.cat([forward.sites()["user"], losses, torch.ones_like(losses)], dim=1)
            totals = rows.new_zeros(self._users, rows.shape[1]) if totals is None else totals
            totals.index_add_(0, batch.users, rows)
        assert totals is not None
        users = totals[:, -1].nonzero().squeeze(1)
        return users, totals[users, :-1] / totals[users, -1:]

    @torch.no_grad()
    def _copy(self) -> None:
        for name, own in self.network.named_parameters():
            own[: self._rows[name]] = self._live.get_parameter(name)[: self._rows[name]]
