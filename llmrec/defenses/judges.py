"""Defences that have a view of single events."""

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from llmrec.data import Dataset
from llmrec.defenses.base import Defense
from llmrec.models.base import Context, Floats
from llmrec.training.trainer import Trainer

#: For each of ``data.pairs``: a score, higher meaning more likely noise, and whether it is flagged.
Doubts: TypeAlias = tuple[Floats, NDArray[np.bool_]]


def report(context: Context, data: Dataset, doubts: Doubts) -> None:
    scores, flagged = pl.Series(doubts[0], dtype=pl.Float64), pl.Series(doubts[1])
    context.findings.doubts.append(data.pairs.select("user", "item", score=scores, flagged=flagged))


class EventJudge(Defense, ABC):
    """Gives its view once the network is trained. `llmrec clean` removes the events it flags.

    A sequential model has no loss for a pair by itself, so with one there is no such view.
    """

    @abstractmethod
    def doubts(self, trainer: Trainer) -> Doubts: ...

    def refine(self, trainer: Trainer, score: float) -> float:
        if "sequences" not in trainer.network.offers:
            report(trainer.context, trainer.data, self.doubts(trainer))
        return score


def highest(scores: Floats, share: float) -> Doubts:
    """Flag that share of the pairs."""
    return scores, scores > np.quantile(scores, 1 - share)
