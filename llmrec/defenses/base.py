"""The base classes of defences and detectors."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from llmrec.data import Dataset
from llmrec.errors import TrainingError
from llmrec.models.base import Context, Floats, Suspicion
from llmrec.registry.declaration import Method
from llmrec.training.hooks import Hooks


class Defense(Method, Hooks):
    """Override the hooks that the idea needs, and declare what they need of the model."""

    kind = "defense"

    @classmethod
    def implied_needs(cls) -> frozenset[str]:
        """A hook that a model never calls would leave it undefended under a defence's name."""
        hooks = {name for name, hook in vars(Hooks).items() if callable(hook)}
        used = {name for name in hooks if getattr(cls, name) is not getattr(Hooks, name)}
        needs = {"losses"} if used - {"edit_data", "wrap_fit"} else set()
        return frozenset(needs | ({"graph"} if "transform_graph" in used else set()))


class Detector(Defense, ABC):
    """Scores users. As a defence, it keeps the events of those it flags out of training."""

    #: If it may leave a user unscored, by giving NaN: the reason to show.
    unscored: ClassVar[str | None] = None
    #: Whether it reads ``context.known``. Its measures against those labels are cross-validated.
    learns: ClassVar[bool] = False

    @abstractmethod
    def score(self, data: Dataset, context: Context) -> Floats:
        """One number for each user; higher is more suspicious."""

    def flag(self, scores: Floats) -> NDArray[np.bool_]:
        """Who is taken for fake. By default, those who score above 0."""
        return scores > 0

    def detect(self, data: Dataset, context: Context) -> Suspicion:
        scores = np.asarray(self.score(data, context), np.float64)
        blank = np.isnan(scores) & bool(self.unscored)
        if scores.shape != (data.n_users,) or not np.isfinite(scores[~blank]).all():
            raise TrainingError(f"{type(self).__name__} must give one finite score for each user.")
        reasons = dict.fromkeys(np.flatnonzero(blank).tolist(), self.unscored or "")
        return Suspicion(scores, self.flag(scores) & ~self.allowed(data, context), reasons)

    @staticmethod
    def allowed(data: Dataset, context: Context) -> NDArray[np.bool_]:
        return data.user_ids.is_in(
            pl.Series(list(context.allowed), dtype=pl.String).implode()
        ).to_numpy()

    def edit_data(self, data: Dataset, context: Context) -> Dataset:
        suspicion = self.detect(data, context)
        context.findings.suspicions.append(suspicion)
        kept = ~suspicion.flagged[data.events["user"].to_numpy()]
        return data.with_events(data.events.filter(pl.Series(kept)))
