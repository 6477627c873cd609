from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from sklearn.isotonic import IsotonicRegression
from torch import Tensor

from llmrec.data import Dataset
from llmrec.defenses.judges import Doubts, EventJudge
from llmrec.models.base import Context, Findings, Floats
from llmrec.models.network import Pass
from llmrec.models.solved.als import Als
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.training.judging import pair_negatives
from llmrec.training.search import Strength
from llmrec.training.trainer import Trainer

SHARES = (0.0, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0)


def held_out_scores(data: Dataset, context: Context, folds: int) -> Floats:
    """Two rows: each pair's score, and a random unseen item's, from a fit that lacked the pair.

    The unit is the deviation of that user's scores over the catalogue.
    """
    rng, users, items = context.rng("crossfit"), data.owners, data.matrix.indices.astype(np.int64)
    random = pair_negatives(data, rng)
    parts, scores = rng.integers(folds, size=len(users)), np.zeros((2, len(users)))
    own = replace(context, findings=Findings())
    for fold in range(folds):
        chosen = {name.removeprefix("als."): each for name, each in own.findings.chosen.items()}
        (model := Als(dim=16, epochs=10, **chosen)).fit(
            data.with_events(data.pairs.filter(parts != fold)), own
        )
        held = parts == fold
        tastes, vectors = model.vectors(users[held])
        spreads = np.einsum("nd,nd->n", tastes @ np.cov(vectors.T), tastes).clip(1e-24) ** 0.5
        for row, each in zip(scores, (items, random), strict=True):
            row[held] = np.einsum("nd,nd->n", tastes, vectors[each[held]]) / spreads
    return scores


def chance_ratios(scores: Floats) -> Floats:
    """For each pair: how much commoner its score is among random items than among the pairs."""
    labels = np.repeat([1, 0], scores.shape[1])
    real = IsotonicRegression(y_min=0.01, y_max=0.99).fit_transform(scores.ravel(), labels)
    return np.asarray(1 / real[: scores.shape[1]] - 1)


@register("crossfit", family="purification", fidelity="original", needs={"losses"})
class CrossFit(EventJudge):
    """Weighs each pair by the chance that it is no misclick, as told by models that never saw it.

    A model soon fits its own noise, so its losses say little. Here `als` is fitted several times,
    each without one part of the pairs, and scores that part and as many random items. If a share s
    of the pairs is random, a pair is noise with chance s times the ratio of the two densities at
    its score. Weights have mean 1 for each user. By default s is chosen on validation data, in
    three or more fits. It takes misclicks to be even over the catalogue, and thins true rarities.
    """

    class Config(MethodConfig):
        share: Annotated[Annotated[float, Field(ge=0, le=1)] | Literal["auto"], Search(0.05, 1)] = (
            Field("auto", description="The share taken for noise. auto: the best on validation.")
        )
        folds: int = Field(5, ge=2, le=20, description="Parts, each of which is held out once.")

    config: Config

    def train(self, trainer: Trainer, proceed: Callable[[], float]) -> float:
        self.share, self._data = Strength(trainer, self, "share"), trainer.data
        self._ratios = chance_ratios(
            held_out_scores(trainer.data, trainer.context, self.config.folds)
        )
        self._weighed: tuple[Dataset, float, Tensor] | None = None
        return self.share.settle(SHARES, proceed)

    def doubts(self, trainer: Trainer) -> Doubts:
        """A pair that another defence has added since is trusted."""
        pairs = self._data.pairs.select("user", "item", ratio=self._ratios)
        now = trainer.data.pairs.join(pairs, ["user", "item"], "left", maintain_order="left")
        ratios = now["ratio"].fill_null(0).to_numpy()
        return ratios, self.share.value * ratios > 0.5

    def weigh_samples(self, forward: Pass, trainer: Trainer) -> Tensor | None:
        data, share = trainer.data, self.share.value
        if not share:
            return None
        if self._weighed is None or self._weighed[:2] != (data, share):
            weights = (1 - share * self.doubts(trainer)[0]).clip(1e-3)
            weights *= data.lengths[data.owners] / np.bincount(data.owners, weights)[data.owners]
            self._weighed = data, share, torch.from_numpy(weights).to(forward.losses)
        return self._weighed[2].take(forward.batch.rows)
