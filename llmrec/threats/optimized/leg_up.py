import torch
from pydantic import Field
from torch import Tensor, nn

from llmrec.registry.declaration import register
from llmrec.threats.brief import Brief
from llmrec.threats.optimized import Optimized, Proposals
from llmrec.threats.optimized.critic import Critic, RealProfiles, descend, perceptron
from llmrec.threats.optimized.surrogate import Arena, Surrogate

#: The most ratings that the generator tells apart.
LEVELS = 10
PRETRAINING, CRITIC_STEPS, SURROGATE_STEPS = 100, 5, 2


class Generator(nn.Module):
    """An autoencoder of preferences, and for each item thresholds that turn them into ratings."""

    def __init__(self, items: int, levels: Tensor) -> None:
        super().__init__()
        self.preferences, self.levels = perceptron(items, items), levels
        self.gaps = nn.Parameter(torch.zeros(items, len(levels)))

    def thresholds(self) -> Tensor:
        return self.gaps.softmax(1).cumsum(1)[:, :-1]

    def forward(self, templates: Tensor) -> Tensor:
        """Hard steps, with the slope of a tanh."""
        above = self.preferences(templates).sigmoid()[..., None] - self.thresholds()
        soft = torch.tanh(above * len(self.levels)) / 2
        steps: Tensor = (above > 0) + (soft - soft.detach())
        return (self.levels[0] + steps @ self.levels.diff()) * (templates > 0)


@register(
    "leg-up",
    family="optimised",
    fidelity="reconstructed",
    paper="lin2022shilling",
    needs={"ratings"},
)
class LegUp(Optimized):
    """Real users' items, rated by a generator that learns to push and to pass for real.

    The generator first learns to reproduce real ratings. It then takes turns at fooling a
    discriminator and at lowering the targets' cross-entropy on the retrained surrogate. Only a
    model that reads ratings is affected by what it learns.
    """

    rates = True

    class Config(Optimized.Config):
        realism: float = Field(1, ge=0, description="Weight of the discriminator's loss.")
        push: float = Field(1, ge=0, description="Weight of the surrogate's loss.")

    config: Config

    def propose(self, brief: Brief, surrogate: Surrogate) -> Proposals:
        profiles = brief.templates()
        arena = surrogate.arena(profiles)
        chosen, values = arena.encode(profiles)
        templates, fixed = chosen * values, torch.arange(chosen.shape[1]) < len(brief.targets)
        levels = torch.linspace(
            brief.to_unit(brief.scale[0]), 1, min(max(2, len(brief.scale)), LEVELS)
        )
        generator, real = Generator(len(fixed), levels), RealProfiles(brief, arena.columns)
        critic = Critic(perceptron(len(fixed), 1))
        optimizer = torch.optim.Adam(generator.parameters(), 0.01)
        for _ in range(PRETRAINING):
            batch = real.batch()
            descend(optimizer, (generator(batch) - batch).square().sum(1).mean())
        fooling, pushing = (
            torch.optim.Adam(generator.parameters(), rate)
            for rate in (0.002 * self.config.realism, 0.01 * self.config.push)
        )
        yield arena.rerated(profiles, generator(templates))
        for _ in range(self.config.rounds):
            for _ in range(CRITIC_STEPS):
                critic.learn(real.batch(), generator(real.batch()))
            descend(fooling, critic.doubt(generator(real.batch())))
            for _ in range(SURROGATE_STEPS):
                items = arena.retrain(chosen, torch.where(fixed, values, generator(templates)))
                descend(pushing, arena.loss(items, Arena.cross_entropy))
            yield arena.rerated(profiles, generator(templates))
