import torch
from pydantic import Field

from llmrec.registry.declaration import register
from llmrec.threats.brief import Brief
from llmrec.threats.optimized import Optimized, Proposals
from llmrec.threats.optimized.surrogate import Arena, Surrogate


@register(
    "aia", family="optimised", fidelity="reconstructed", paper="lin2022shilling", needs={"ratings"}
)
class AdversarialInjection(Optimized):
    """Real users' items, with ratings that are learned through retraining (AIA).

    Ratings are parameters that Adam moves down the targets' cross-entropy. The surrogate is given
    them rounded, and the gradient passes straight through. Only a model that reads ratings is
    affected by what it learns.
    """

    rates = True

    class Config(Optimized.Config):
        rounds: int = Field(15, ge=0, le=10_000, description="Rounds of learning. 0: its start.")
        lr: float = Field(0.05, gt=0, description="Adam's rate, as a share of the top rating.")

    config: Config

    def propose(self, brief: Brief, surrogate: Surrogate) -> Proposals:
        yield (profiles := brief.templates())
        arena = surrogate.arena(profiles)
        chosen, values = arena.encode(profiles)
        optimizer = torch.optim.Adam([values.requires_grad_()], self.config.lr)
        for _ in range(self.config.rounds):
            optimizer.zero_grad()
            rounded = arena.encode(profiles)[1] + (values - values.detach())
            arena.loss(arena.retrain(chosen, rounded), Arena.cross_entropy).backward()
            optimizer.step()
            values.data.clamp_(0, 1)
            moved = arena.rerated(profiles, values)
            yield (profiles := [each._replace(ratings=brief.snap(each.ratings)) for each in moved])
