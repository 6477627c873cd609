"""Defences that train models of their own beside the network."""

from collections.abc import Callable
from typing import Any

from torch import nn

from llmrec.data import Dataset
from llmrec.defenses.base import Defense
from llmrec.models.base import Context, Ranker
from llmrec.models.network import Network
from llmrec.training.trainer import Trainer


class AuxiliaryDefense(Defense):
    """Keeps its own models inside the network until the fit ends.

    They are then in every checkpoint, and go back with the network whenever early stopping or
    another defence's search restores one.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._attached: list[tuple[Network, str]] = []

    def attach(self, trainer: Trainer, module: nn.Module) -> None:
        network = trainer.network
        name = f"auxiliary{len(list(network.children()))}"
        network.add_module(name, module.to(trainer.context.device))
        self._attached.append((network, name))

    def adopt(self, trainer: Trainer, module: nn.Module, rate: float) -> None:
        """Attach a module that the loop trains too; its layers at that share of the loop's rate."""
        self.attach(trainer, module)
        trainer.optimizer.add(module, rate)

    def wrap_fit(
        self, fit: Callable[[Dataset, Context], Ranker], data: Dataset, context: Context
    ) -> Ranker:
        fitted = fit(data, context)
        while self._attached:
            delattr(*self._attached.pop())
        return fitted
