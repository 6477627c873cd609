from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from llmrec.defenses.base import Defense
from llmrec.defenses.contrast import twin_nce
from llmrec.defenses.self_supervised.augmentations import Runs, crop, mask, picked, reorder
from llmrec.models.base import Indices
from llmrec.models.network import Pass
from llmrec.models.sequential import Sequential
from llmrec.models.windows import Windows
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.training.trainer import Trainer


def mean_states(states: Tensor, windows: Windows) -> Tensor:
    sums = states.new_zeros(len(windows.lengths), states.shape[1]).index_add(
        0, windows.owners, states
    )
    return sums / windows.lengths[:, None]


def sequential(trainer: Trainer) -> Sequential:
    assert isinstance(trainer.network, Sequential)
    return trainer.network


@register(
    "cl4srec",
    family="self-supervised",
    fidelity="checked",
    paper="xie2022contrastive",
    needs={"sequences"},
    baseline="sasrec",
)
class SequenceContrast(Defense):
    """Makes two random views of a history end in like states, and unlike those of other histories.

    The views come from two different operators, among cropping, masking and reordering. The next
    item is still predicted from the original. It follows the version in SSLRec.
    """

    class Config(MethodConfig):
        weight: Annotated[float, Search(0.01, 0.5)] = Field(
            0.1, ge=0, description="Weight of the contrastive loss."
        )
        temperature: float = Field(1, gt=0, description="Divides the dot products.")
        crop: float = Field(0.6, ge=0, le=1, description="Share of a history that a crop keeps.")
        mask: float = Field(0.3, ge=0, le=1, description="Share of it that is masked.")
        reorder: float = Field(0.6, ge=0, le=1, description="Share of it that is reordered.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        self.rng = trainer.context.rng(self.about.name)

    def versions(self, runs: Runs, network: Sequential) -> list[Runs]:
        config, rng = self.config, self.rng
        masked = mask(runs, config.mask, network.mask, rng)
        return [masked, crop(runs, config.crop, rng), reorder(runs, config.reorder, rng)]

    def choices(self, runs: Runs) -> Indices:
        """Two rows: the version that is each window's first view, and its second."""
        return np.argsort(self.rng.random((3, len(runs.lengths))), axis=0)[:2]

    def contrast(self, states: Tensor, views: Windows, forward: Pass) -> Tensor:
        return twin_nce(states[views.lasts], self.config.temperature)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        network, windows = sequential(trainer), forward.batch.windows
        assert windows is not None
        if not self.config.weight:
            return losses
        runs = Runs(windows.items.numpy(force=True), windows.lengths.numpy(force=True))
        both = picked(self.versions(runs, network), self.choices(runs))
        views = Windows(*(torch.from_numpy(each).to(windows.items) for each in both))
        with network.quickly():
            states = network.encode(views).float()
        return losses + self.config.weight * self.contrast(states, views, forward)
