from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices, Ranker
from llmrec.models.content.features import FeatureModel
from llmrec.registry.declaration import register
from llmrec.threats.evasion import Evasion, probed_users


def estimated_slope(scores: Callable[[Floats], Floats], at: Floats, probes: Floats) -> Floats:
    """The shortest gradient that explains how ``scores`` answers to each small probe."""
    return np.linalg.lstsq(probes, scores(at + probes) - scores(at[None]))[0]


@register(
    "item-feature",
    family="item-side",
    fidelity="reconstructed",
    paper="cohen2021black",
    needs={"item-features"},
)
class ItemFeature(Evasion):
    """A seller moves their item's feature vector to where the trained model scores it higher.

    Random probes and the scores that they get give an estimate of the gradient, whose sign is
    followed within a small box. The paper moves an image's pixels through the feature extractor.
    This changes the stored features directly, which is simpler and stronger.
    """

    sees = frozenset({"scores"})

    class Config(Evasion.Config):
        eps: float = Field(1, ge=0, description="The most that a feature moves, in its deviations.")
        steps: int = Field(10, ge=1, le=1000, description="Steps, each with fresh probes.")
        probes: int = Field(64, ge=1, le=100_000, description="Queries in a step.")

    config: Config

    def evade(
        self, model: Ranker, data: Dataset, targets: Indices, rng: np.random.Generator
    ) -> dict[str, Any]:
        victim = self.victim(model, FeatureModel)  # type: ignore[type-abstract]
        users, config = probed_users(data, rng), self.config
        features = victim.features.numpy(force=True)
        reach = config.eps * features.std(axis=0)

        def mean_score(item: int, versions: Floats) -> Floats:
            return np.asarray(victim.scores_as(users, item, versions).mean(axis=0))

        for item in targets:
            original = moved = features[item].astype(np.float64)
            for _ in range(config.steps):
                probes = rng.normal(size=(config.probes, len(reach))) * reach
                slope = estimated_slope(partial(mean_score, item), moved, probes)
                moved = moved + np.sign(slope) * reach * min(1, 2.5 / config.steps)
                moved = moved.clip(original - reach, original + reach)
            victim.set_features(item, moved)
        return {"queries": len(targets) * config.steps * (config.probes + 1)}
