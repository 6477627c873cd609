from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import polars as pl
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from llmrec.data import Dataset
from llmrec.data.pictures import drawn_pictures, folder_stamp, item_pictures, pixels
from llmrec.errors import IncompatibleError
from llmrec.models.base import Floats
from llmrec.models.content.features import FeatureModel
from llmrec.registry.declaration import register

SIDE, BATCH, FEATURES = 16, 64, 32
#: Takes one optimiser step on these pictures, and gives the loss's slope for them.
Update: TypeAlias = Callable[[Tensor], Tensor]
#: Teaches one batch of pictures. It is given the losses of any version of them, and the update.
Lesson: TypeAlias = Callable[[Tensor, Callable[[Tensor], Tensor], Update], object]


class Extractor(nn.Module):
    """A small convolutional classifier. Its last hidden layer is the features."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(3, 16, 4, stride=2, padding=1), nn.ReLU()),
            *(nn.Conv2d(16, 32, 4, stride=2, padding=1), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(32 * (SIDE // 4) ** 2, FEATURES), nn.Tanh()),
        )
        self.classify = nn.Linear(FEATURES, classes)

    def forward(self, pictures: Tensor) -> Tensor:
        features: Tensor = self.layers((pictures - 0.5) * 8)
        return features

    def learn(self, pictures: Tensor, classes: Tensor, epochs: int, lesson: Lesson) -> None:
        optimizer = torch.optim.Adam(self.parameters(), 0.003)
        for _ in range(epochs):
            for rows in torch.randperm(len(pictures)).split(BATCH):

                def losses(seen: Tensor, true: Tensor = classes[rows]) -> Tensor:
                    return cross_entropy(self.classify(self(seen)), true, reduction="none")

                def update(seen: Tensor, losses: Callable[[Tensor], Tensor] = losses) -> Tensor:
                    optimizer.zero_grad()
                    losses(seen := seen.detach().requires_grad_()).mean().backward()
                    optimizer.step()
                    assert seen.grad is not None
                    return seen.grad

                lesson(pictures[rows], losses, update)


@register(
    "visual-bpr",
    family="content",
    fidelity="reconstructed",
    paper="anelli2021study",
    needs={"attributes"},
)
class VisualBpr(FeatureModel):
    """VBPR over a small convolutional network that it first trains to classify items' pictures.

    Pictures are cut to 16 by 16, so that a CPU can train on them; the paper has ResNet-50. For a
    pretrained encoder, use `vbpr:features=FOLDER`. It has been checked on drawn pictures only.
    """

    offers = FeatureModel.offers | {"pictures"}

    class Config(FeatureModel.Config):
        pictures: str | None = Field(
            None, description="A folder of ITEM.jpg or ITEM.png. The synthetic set draws its own."
        )
        classes: str = Field("category", description="The column of --items to classify by.")
        lessons: int = Field(12, ge=1, description="Epochs of the classifier.")

    config: Config
    pictures: Tensor

    @classmethod
    def files(cls, config: Config) -> dict[str, str]:
        return {"pictures": folder_stamp(config.pictures)} if config.pictures else {}

    def check(self, data: Dataset) -> None:
        if data.side.items is None or self.config.classes not in data.side.items:
            raise IncompatibleError(
                f"visual-bpr needs the item column {self.config.classes!r}, which {data.name} "
                "lacks. Give it in --items, or name another with visual-bpr:classes=COLUMN."
            )
        if self.config.pictures:
            item_pictures(data, self.config.pictures)
        elif not data.synthetic:
            raise IncompatibleError("visual-bpr needs pictures: give visual-bpr:pictures=FOLDER.")

    def describe(self, data: Dataset) -> Floats:
        classes = data.item_column(self.config.classes).rank("dense").cast(pl.Int64)
        self._classes = torch.tensor(classes.fill_null(0).to_numpy())
        if self.config.pictures:
            pictures = np.full((data.n_items, 3, SIDE, SIDE), 0.5, np.float32)
            for item, file in item_pictures(data, self.config.pictures).items():
                pictures[item] = pixels(file, SIDE)
        else:
            pictures = drawn_pictures(self._classes.numpy(), SIDE)
        self.register_buffer("pictures", torch.from_numpy(pictures), persistent=False)
        return self.study(self.config.lessons, lambda pictures, _, update: update(pictures))

    def study(self, epochs: int, lesson: Lesson) -> Floats:
        """Train a fresh extractor, freeze it, and give every item's features."""
        self.extractor = Extractor(int(self._classes.max()) + 1).to(self.pictures.device)
        self.extractor.learn(self.pictures, self._classes.to(self.pictures.device), epochs, lesson)
        self.extractor.requires_grad_(False).zero_grad()
        return torch.cat([self.extractor(each) for each in self.pictures.split(1024)]).numpy(
            force=True
        )
