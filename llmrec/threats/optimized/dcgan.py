import math

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import pad

from llmrec.models.base import Indices
from llmrec.registry.declaration import register
from llmrec.threats.brief import Brief, Profile
from llmrec.threats.optimized import Optimized, Proposals
from llmrec.threats.optimized.critic import BATCH, Critic, RealProfiles, descend
from llmrec.threats.optimized.surrogate import Surrogate

NOISE, CHANNELS = 100, 16
#: A profile is a square picture of the most popular items, with at most this side.
SIDE = 32


def generated(brief: Brief, items: Indices, steps: int) -> Tensor:
    """Each fake's logits for the items, from a convolutional GAN trained on real profiles."""
    quarter = math.ceil(math.sqrt(len(items)) / 4)
    side, small = 4 * quarter, (CHANNELS, quarter, quarter)
    generator = nn.Sequential(
        *(nn.Linear(NOISE, math.prod(small)), nn.Unflatten(1, small), nn.ReLU()),
        *(nn.ConvTranspose2d(CHANNELS, CHANNELS, 4, 2, 1), nn.BatchNorm2d(CHANNELS), nn.ReLU()),
        *(nn.ConvTranspose2d(CHANNELS, 1, 4, 2, 1), nn.Flatten()),
    )
    reader = nn.Sequential(
        *(nn.Unflatten(1, (1, side, side)), nn.Conv2d(1, CHANNELS, 4, 2, 1), nn.LeakyReLU(0.2)),
        *(nn.Conv2d(CHANNELS, CHANNELS, 4, 2, 1), nn.LeakyReLU(0.2)),
        *(nn.Flatten(), nn.Linear(math.prod(small), 1)),
    )
    critic, real = Critic(reader), RealProfiles(brief, items)
    optimizer = torch.optim.Adam(generator.parameters(), 2e-3, betas=(0.5, 0.999))
    for _ in range(steps):
        made = generator(torch.randn(BATCH, NOISE)).sigmoid()
        critic.learn(pad(real.batch(), (0, side * side - len(items))), made)
        descend(optimizer, critic.doubt(made))
    logits: Tensor = generator(torch.randn(len(brief.lengths), NOISE))
    return logits[:, : len(items)].detach()


def leading_directions(matrix: Tensor, count: int) -> Tensor:
    """Orthonormal matrices: the products of its leading pairs of singular vectors."""
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    return torch.einsum("fk,ki->kfi", left[:, :count], right[:count])


@register(
    "dcgan", family="optimised", fidelity="reconstructed", paper="christakopoulou2019adversarial"
)
class Dcgan(Optimized):
    """Profiles from a convolutional GAN, refined by retraining along a few directions.

    The GAN sees a profile as a picture of the popular items. Refinement needs no gradient: it
    estimates one from the objective at a step along each leading singular direction of the
    generated profiles. A step that does not help is halved. A fake keeps its highest entries, as
    many as its budget holds.
    """

    rates = True

    class Config(Optimized.Config):
        rounds: int = Field(6, ge=0, le=10_000, description="Rounds of refinement.")
        steps: int = Field(200, ge=0, description="Training steps of the GAN.")
        directions: int = Field(5, ge=1, le=100, description="Directions tried in a round.")
        reach: float = Field(1, gt=0, description="A step, as a share of the profiles' size.")

    config: Config

    def propose(self, brief: Brief, surrogate: Surrogate) -> Proposals:
        items = brief.chart[: SIDE * SIDE]
        logits = generated(brief, items, self.config.steps)
        logits -= logits.mean(1, keepdim=True)
        reach = self.config.reach * logits.norm()

        def profiles(logits: Tensor) -> list[Profile]:
            values, order = (each.numpy() for each in logits.sort(descending=True, stable=True))
            ratings = brief.from_unit(np.exp(values - values[:, :1]) ** 0.25)
            return [brief.profile(n, items[row], ratings[n]) for n, row in enumerate(order)]

        objective = yield profiles(logits)
        for _ in range(self.config.rounds):
            slope = torch.zeros_like(logits)
            for direction in leading_directions(logits, self.config.directions):
                slope += ((yield profiles(logits + reach * direction)) - objective) * direction
            stepped = logits + reach * slope / slope.norm().clamp_min(1e-30)
            if (found := (yield profiles(stepped))) > objective:
                logits, objective = stepped, found
            else:
                reach /= 2
