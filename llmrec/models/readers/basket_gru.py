from typing import Any

import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import embedding

from llmrec.data import Dataset
from llmrec.data.split import OPENS_BASKET
from llmrec.models.gates import relaxed
from llmrec.models.network import Batch
from llmrec.models.readers.reranker import Reranker
from llmrec.registry.declaration import register

WIDTH = 16


@register(
    "basket-gru",
    family="sequential",
    fidelity="reconstructed",
    paper="qin2021world",
    needs={"baskets", "order"},
)
class BasketGru(Reranker):
    """Predicts the next basket with a GRU over the mean vectors of the last few.

    It orders a shortlist that dot products make. As for every model, items that the user already
    has are left out of the lists, so it is measured on the new items of their last basket.
    """

    offers, in_order = Reranker.offers | {"sub-baskets"}, True

    class Config(Reranker.Config):
        length: int = Field(24, ge=1, le=500, description="The most events that are read.")
        patience: int = Field(16, ge=1, description="Epochs without a better validation score.")
        baskets: int = Field(3, ge=1, le=50, description="The most baskets that the GRU reads.")

    config: Config
    #: If it is above 0, each candidate reads only the items that the gate lets through.
    temperature: Tensor

    def event_columns(self, data: Dataset) -> dict[str, NDArray[Any]]:
        return {"opens": data.sequences.select(OPENS_BASKET).to_series().to_numpy()}

    def build(self, data: Dataset) -> None:
        super().build(data)
        self.narrow, self.answer = (nn.Linear(self.config.dim, WIDTH, bias=False) for _ in "ab")
        self.gru = nn.GRU(WIDTH, WIDTH, batch_first=True)
        self.gate = nn.ModuleList(nn.Linear(self.config.dim, WIDTH) for _ in "ab")
        self.register_buffer("temperature", torch.zeros(()))

    def relevance(self, batch: Batch, items: Tensor) -> Tensor:
        """Users by candidates by places: the gate, from 0 to 1. In training it is drawn."""
        first, second = (layer(self.items.weight).tanh() for layer in self.gate)
        logits = embedding(items, first) @ embedding(batch.given["items"], second).mT + 2
        return relaxed(logits, float(self.temperature), noisy=self.training)

    def from_part(self, batch: Batch, items: Tensor, weights: Tensor | float) -> Tensor:
        """The candidates' scores if each read the history with these weights."""
        opens = batch.given["opens"] & batch.given["present"]
        ages = opens.sum(dim=1, keepdim=True) - opens.cumsum(dim=1)
        order = torch.arange(self.config.baskets - 1, -1, -1, device=ages.device)
        members = (ages[:, None] == order[:, None]) & batch.given["present"][:, None]
        shares = members[:, None] * (
            weights[:, :, None] if isinstance(weights, Tensor) else weights
        )
        shares = shares / shares.sum(dim=-1, keepdim=True).clamp_min(1e-6)
        tokens = embedding(batch.given["items"], self.narrow(self.items.weight) * 4)
        baskets = (shares.flatten(1, 2) @ tokens).view(-1, len(order), WIDTH)
        states: Tensor = self.gru(baskets)[1].view(len(tokens), -1, WIDTH)
        return (states * embedding(items, self.answer(self.items.weight) * 4)).sum(dim=-1)

    def rescore(self, batch: Batch, items: Tensor) -> Tensor:
        if not self.temperature:
            return self.from_part(batch, items, 1.0)
        gates = self.relevance(batch, items)
        return self.from_part(batch, items, gates * (gates >= 0.5))
