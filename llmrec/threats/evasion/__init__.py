"""Threats that act on a trained model's input. Nothing is retrained."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from llmrec.data import Dataset
from llmrec.errors import IncompatibleError
from llmrec.models.base import Indices, Ranker, Seen
from llmrec.threats.base import Perturbed, Threat
from llmrec.threats.targets import Targeting

M = TypeVar("M")
#: An attacker who asks for scores asks about this many users.
PROBED = 500


class Evasion(Threat):
    stage = "after"

    class Config(Targeting):
        pass

    config: Config

    def check(self, data: Dataset) -> None:
        self.config.choose(data, 0)

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        """The training data stays as it is."""
        return replace(Perturbed.untouched(data), targets=self.config.choose(data, seed))

    @abstractmethod
    def evade(
        self, model: Ranker, data: Dataset, targets: Indices, rng: np.random.Generator
    ) -> dict[str, Any]:
        """Change what the fitted model reads, and give any facts to record, such as queries."""

    def victim(self, model: Ranker, kind: type[M]) -> M:
        if not isinstance(model, kind):
            raise IncompatibleError(f"{self.about.name} cannot reach a model that a defence wraps.")
        return model


def probed_users(data: Dataset, rng: np.random.Generator) -> Indices:
    return rng.permutation(np.flatnonzero(data.lengths))[:PROBED]
