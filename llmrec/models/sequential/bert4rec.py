from dataclasses import replace

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from llmrec.models.sequential import Task
from llmrec.models.sequential.sasrec import SASRec
from llmrec.models.windows import Windows
from llmrec.registry.declaration import register


@register(
    "bert4rec",
    family="sequential",
    fidelity="reconstructed",
    paper="sun2019bert4rec",
    needs={"order"},
)
class BERT4Rec(SASRec):
    """A Transformer that sees a history in both directions, and fills in hidden items (BERT4Rec).

    To recommend, it fills in a hidden item placed after the history. So that it has practised
    this, the last item of some training windows is always hidden. It follows the usual statement
    of the model, on the encoder and the sampled softmax of `sasrec`, where the authors have a
    further output layer and a softmax over the whole catalogue.
    """

    causal = False
    pace, dense_rate = 5, 0.1

    class Config(SASRec.Config):
        hidden: float = Field(0.3, gt=0, lt=1, description="Share of the items that are hidden.")
        dropout: float = Field(0.2, ge=0, lt=1, description="Share of values zeroed in training.")
        patience: int = Field(15, ge=1, description="Epochs without a better validation score.")

    config: Config

    def positions(self, windows: Windows) -> Tensor:
        """Counted from the end, so that the item to recommend is always at the same one."""
        return windows.lengths[windows.owners] - 1 - windows.positions

    def pose(self, windows: Windows, rng: np.random.Generator) -> Task:
        hidden = rng.random(len(windows.items)) < self.config.hidden
        hidden[windows.lasts.numpy(force=True)[::2]] = True
        places = torch.from_numpy(np.flatnonzero(hidden)).to(windows.items.device)
        items = windows.items.index_fill(0, places, self.mask)
        return Task(Windows(items, windows.lengths), places, places)

    def ask(self, windows: Windows) -> Tensor:
        longer, places = windows.lengthened(self.mask)
        if windows.vectors is not None:
            longer = replace(
                longer, vectors=self.inputs(longer).index_copy(0, places, windows.vectors)
            )
        return super().ask(longer)
