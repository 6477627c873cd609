import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from llmrec.registry.declaration import register
from llmrec.threats.brief import Brief
from llmrec.threats.heuristic.random import Random
from llmrec.threats.optimized import Optimized, Proposals
from llmrec.threats.optimized.surrogate import Arena, Surrogate


def lost_score(arena: Arena, items: Tensor) -> Tensor:
    return -arena.average(arena.scores(items))


@register(
    "pga", family="optimised", fidelity="reconstructed", paper="li2016data", needs={"ratings"}
)
class ProjectedGradient(Optimized):
    """Fakes with random items, whose ratings climb the gradient of the targets' predicted scores.

    The gradient comes from the optimality conditions of the factorisation, and ratings are clipped
    to the scale. With the fakes' own vectors held fixed, as in the paper's outline, no filler would
    get a gradient, so those are differentiated too. Only a model that reads ratings is affected.
    """

    rates = True

    class Config(Optimized.Config):
        step: float = Field(
            0.3, ge=0, description="A rating's longest step, as a share of the top."
        )

    config: Config

    def propose(self, brief: Brief, surrogate: Surrogate) -> Proposals:
        yield (profiles := Random().craft(brief))
        arena = surrogate.arena(profiles)
        for _ in range(self.config.rounds):
            chosen, values = arena.encode(profiles)
            items = arena.retrain(chosen, values.requires_grad_())
            (slope,) = torch.autograd.grad(arena.loss(items, lost_score), values)
            slope[:, : len(brief.targets)] = 0
            stepped = values - self.config.step * normalize(slope, p=torch.inf)
            yield (profiles := arena.rerated(profiles, stepped))
