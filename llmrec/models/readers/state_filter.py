from typing import Any

import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize

from llmrec.data import Dataset
from llmrec.models.base import VectorModel
from llmrec.models.network import Batch
from llmrec.models.readers.base import Reader
from llmrec.models.readers.time_cycle import hours, waves
from llmrec.models.tables import Table
from llmrec.registry.declaration import register


class EvenGain(nn.Module):
    """Moves the prior halfway to the second estimate, whatever they are."""

    def forward(
        self, prior: Tensor, estimate: Tensor, item: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        return (prior + estimate) / 2, None


@register(
    "state-filter",
    family="sequential",
    fidelity="reconstructed",
    paper="xia2024neural",
    needs={"times", "order"},
)
class StateFilter(Reader, VectorModel):
    """Carries a user's state through their latest events, by a prior and a second estimate.

    The prior comes from the last state and the time since. The estimate also reads the event's
    item. A linear map of the final state, with the last item's vector and the user's own, scores
    items by dot product under BPR. Items have fixed learned states: the paper filters those too,
    which needs the events of all users in one order and does not batch on a CPU.
    """

    offers, in_order = Reader.offers | {"states"}, True

    class Config(Reader.Config):
        length: int = Field(8, ge=1, le=500, description="The most events that are read.")

    config: Config
    frequencies: Tensor

    def event_columns(self, data: Dataset) -> dict[str, NDArray[Any]]:
        return {"hours": hours(data)}

    def build(self, data: Dataset) -> None:
        super().build(data)
        dim = self.config.dim
        self.users, self.start = (
            Table(data.n_users, dim, deviation=0.01),
            nn.Parameter(torch.randn(dim)),
        )
        self.drift, self.wait, self.mix = (
            nn.Linear(dim, dim),
            nn.Linear(8, dim),
            nn.Linear(dim, dim),
        )
        self.output = nn.Linear(2 * dim, dim, bias=False)
        self.output.weight.data = torch.eye(dim).tile(2) * torch.tensor([1, 0.2]).repeat_interleave(
            dim
        )
        self.register_buffer("frequencies", torch.logspace(0, -4, 4), persistent=False)
        self.gain: nn.Module = EvenGain()

    def queries(self, batch: Batch) -> Tensor:
        items, present, times = (batch.given[name] for name in ("items", "present", "hours"))
        gaps = (times.diff(prepend=times[:, :1]) * present.roll(1, 1)).float()
        vectors, waits = (
            embedding(items, self.items.weight),
            self.wait(waves(gaps, self.frequencies)),
        )
        state, memory = normalize(self.start[None]).expand(len(items), -1), None
        steps = (each.unbind(1) for each in (normalize(vectors, dim=-1), waits, present[..., None]))
        for item, wait, real in zip(*steps, strict=True):
            prior = state + 0.1 * self.drift(state + wait).tanh()
            posterior, memory = self.gain(prior, item + 0.1 * self.mix(state).tanh(), item, memory)
            state = normalize(posterior).where(real, state)
            memory = None if memory is None else memory * real
        last = vectors[:, -1] * present[:, -1:]
        recent: Tensor = self.output(torch.cat([state, last], dim=1))
        return recent + embedding(batch.users, self.users.weight)
