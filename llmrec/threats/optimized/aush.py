import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from llmrec.registry.declaration import register
from llmrec.seeds import draw_seed
from llmrec.threats.brief import Brief, Profile
from llmrec.threats.heuristic.segment import favourites
from llmrec.threats.injection import Injection
from llmrec.threats.optimized.critic import Critic, RealProfiles, descend, perceptron
from llmrec.training.resources import seeded

#: The generator reads a template's ratings of this many items, the most popular.
READ = 1000
#: The share of a real user's unrated favourites that count as rated 0.
ZEROS = 0.2


@register(
    "aush",
    family="optimised",
    fidelity="reconstructed",
    paper="lin2020attacking",
    needs={"ratings"},
)
class Aush(Injection):
    """Real users' ratings, patched by a GAN with ratings for the target audience's favourites.

    The generator reads a template and rates the favourites. It is trained to fool a discriminator,
    to match what the template's user gave them, and to rate them highly. It uses no surrogate.
    """

    sees = frozenset({"events"})

    class Config(Injection.Config):
        favourites: int = Field(5, ge=1, le=100, description="Items that the generator rates.")
        steps: int = Field(200, ge=0, description="Training steps.")
        shilling: float = Field(1, ge=0, description="Weight of the loss for rating them highly.")

    config: Config

    def craft(self, brief: Brief) -> list[Profile]:
        liked = favourites(brief, brief.targets, self.config.favourites)
        read = brief.chart[~np.isin(brief.chart, liked)][:READ]
        with seeded(draw_seed(brief.rng)):
            generator = self._train(
                RealProfiles(brief, np.append(liked, read)), len(liked), len(read)
            )
        profiles = []
        for fake, (items, ratings) in enumerate(brief.templates()):
            template = np.zeros(brief.n_items, np.float32)
            template[items] = brief.to_unit(ratings)
            patch = generator(torch.from_numpy(template[read])).sigmoid().detach()
            room = -(-brief.places[fake] // 2)
            wanted, values = np.append(liked[:room], items), brief.from_unit(patch[:room])
            profiles.append(brief.profile(fake, wanted, np.append(values, ratings)))
        return profiles

    def _train(self, real: RealProfiles, liked: int, read: int) -> torch.nn.Module:
        generator, critic = perceptron(read, liked), Critic(perceptron(liked + read, 1))
        optimizer = torch.optim.Adam(generator.parameters(), 0.01)
        #: Minus the generator's two squared errors at each step.
        self.progress: list[float] = []
        for _ in range(self.config.steps):
            profiles = real.batch()
            given, template = profiles.split([liked, read], dim=1)
            patch: Tensor = generator(template).sigmoid()
            critic.learn(profiles, made := torch.cat([patch * (given > 0), template], dim=1))
            counted = (given > 0) | (torch.rand_like(given) < ZEROS)
            errors = (
                (counted * (patch - given).square() + self.config.shilling * (1 - patch) ** 2)
                .sum(1)
                .mean()
            )
            descend(optimizer, critic.doubt(made) + errors)
            self.progress.append(-errors.item())
        return generator
