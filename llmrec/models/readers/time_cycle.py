import math
from typing import Any

import polars as pl
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import embedding, max_pool1d, normalize, pad

from llmrec.data import Dataset
from llmrec.models.network import Batch
from llmrec.models.readers.base import attention
from llmrec.models.readers.reranker import Reranker
from llmrec.registry.declaration import register

WIDTH, RADIUS = 16, 2
CYCLES = {"hour": 24, "weekday": 7, "month": 12}


def hours(data: Dataset) -> NDArray[Any]:
    return (data.sequences["time"] / 3600).to_numpy()


def waves(gaps: Tensor, frequencies: Tensor) -> Tensor:
    """Vectors whose dot product depends only on the difference of two gaps."""
    angles = gaps[..., None] * frequencies
    return torch.cat([angles.cos(), angles.sin()], dim=-1) / math.sqrt(len(frequencies))


@register(
    "time-cycle",
    family="attentive",
    fidelity="reconstructed",
    paper="xie2022denoising",
    needs={"times", "order"},
)
class TimeCycle(Reranker):
    """Attends to a history twice: for interests, and for the times at which its events happened.

    A time is its hour, weekday and month in UTC, each convolved with its neighbours, and the gap to
    the present. A list is asked for with no time, so the present is the user's latest event. The
    attention is by dot products, and the network orders a shortlist that dot products make.
    """

    offers, in_order = Reranker.offers | {"cycles"}, True
    #: If it is 0 or more, an event's time counts by its item's likeness to the candidate.
    threshold: Tensor

    def event_columns(self, data: Dataset) -> dict[str, NDArray[Any]]:
        when = pl.from_epoch(pl.col("time").cast(pl.Int64)).dt
        slots = data.sequences.select(
            hour=when.hour(), weekday=when.weekday() - 1, month=when.month() - 1
        )
        return {"hours": hours(data)} | {
            each.name: each.cast(pl.Int64).to_numpy() for each in slots
        }

    def build(self, data: Dataset) -> None:
        super().build(data)
        self.slots = nn.ParameterList(torch.randn(WIDTH, count) * 0.1 for count in CYCLES.values())
        self.smear = nn.Conv1d(WIDTH, WIDTH, 3, padding=1, padding_mode="circular")
        self.log_frequencies = nn.Parameter(torch.linspace(1, -9, WIDTH // 2))
        self.narrow = nn.Linear(self.config.dim, WIDTH, bias=False)
        self.project = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.output = nn.Sequential(nn.Linear(3 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))
        self.register_buffer("threshold", torch.tensor(-1.0))

    def times(self, batch: Batch) -> Tensor:
        gaps = (batch.given["hours"][:, -1:] - batch.given["hours"]).float()
        total = waves(gaps, self.log_frequencies.exp())
        for name, slots in zip(CYCLES, self.slots, strict=True):
            smeared = self.smear(slots).relu()
            pooled = [
                max_pool1d(pad(smeared, (r, r), "circular"), 2 * r + 1, 1) for r in range(RADIUS)
            ]
            total = total + embedding(batch.given[name], torch.stack(pooled).mean(dim=0).T)
        return total

    def cycles(self, batch: Batch, items: Tensor, times: Tensor) -> Tensor:
        """For each candidate, what the times of the user's events say of the present."""
        gates: Tensor | float = 1
        if self.threshold >= 0:
            units = normalize(self.items.weight)
            likeness = (1 + embedding(items, units) @ embedding(batch.given["items"], units).mT) / 2
            gates = likeness * (likeness >= self.threshold)
        query, key, value = self.project(times).chunk(3, dim=-1)
        logits = query[:, -1:] @ key.mT * WIDTH**-0.5 * gates
        return torch.matmul(attention(logits, batch.given["present"][:, None]) * gates, value)

    def rescore(self, batch: Batch, items: Tensor) -> Tensor:
        table, times = self.narrow(self.items.weight) * 4, self.times(batch)
        targets, events = embedding(items, table), embedding(batch.given["items"], table) + times
        weights = attention((targets + times[:, -1:]) @ events.mT, batch.given["present"][:, None])
        cycles = self.cycles(batch, items, times).expand_as(targets)
        parts = torch.cat([weights @ events * targets, cycles * targets, cycles], dim=-1)
        scores: Tensor = self.output(parts)
        return scores[..., 0]
