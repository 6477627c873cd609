from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from llmrec.registry.declaration import Search, register
from llmrec.threats.brief import Brief
from llmrec.threats.optimized import Choosing, Proposals
from llmrec.threats.optimized.surrogate import Arena, Surrogate

STEPS = 6


def rank_loss(arena: Arena, items: Tensor) -> Tensor:
    """The last score of each list less the targets', in units of the mean last score."""
    bars = arena.surrogate.bars
    return arena.average(bars[:, None] - arena.scores(items)) / bars.mean()


def concentration(vectors: Tensor) -> Tensor:
    """The mean size of the vectors' parts along their leading direction, by one power iteration."""
    leading = (vectors.T @ (vectors @ torch.randn(vectors.shape[1]))).detach()
    return torch.outer(vectors @ leading, leading).abs().mean() / leading.square().sum()


@register("clear", family="optimised", fidelity="reconstructed", paper="wang2023unveiling")
class Clear(Choosing):
    """Fakes that lift the targets while they flatten the spectrum of the model's vectors (CLeaR).

    Each round steps the fakes' vectors down a rank loss and a dispersion loss, and refills each
    fake with its highest-scoring items. The authors step a copy of the victim's own vectors, where
    the rank loss cannot reach a fake. Here it does, through the items that are solved from them.
    """

    class Config(Choosing.Config):
        rounds: int = Field(5, ge=0, le=10_000, description="Rounds of learning. 0: its start.")
        dispersion: Annotated[float, Search(0.1, 10)] = Field(
            1, ge=0, description="Weight of the dispersion loss."
        )

    config: Config

    def propose(self, brief: Brief, surrogate: Surrogate) -> Proposals:
        yield (profiles := self.at_random(brief))
        arena = surrogate.arena([], self.pool(brief))
        for _ in range(self.config.rounds):
            chosen, values = arena.encode(profiles)
            fakes = arena.fakes_for(chosen, values, arena.items).requires_grad_()
            size = float(fakes.detach().std())
            optimizer = torch.optim.Adam([fakes], 0.3 * size)
            for _ in range(STEPS):
                optimizer.zero_grad()
                items = arena.items_for(chosen, values, fakes)
                spectrum = concentration(torch.cat([fakes, items])) / size
                (arena.loss(items, rank_loss) + self.config.dispersion * spectrum).backward()
                optimizer.step()
            yield (profiles := brief.profiles(arena.ranked(fakes.detach() @ arena.items.T)))
