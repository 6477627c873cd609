from collections.abc import Callable
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from llmrec.defenses.adversarial.shifting import Shifting
from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.models.network import Batch, Pass
from llmrec.models.own import OwnPass
from llmrec.models.perturbation import Perturbation, Sites
from llmrec.models.rows.conv_cf import BLOCKS
from llmrec.models.tables import Table
from llmrec.registry.declaration import register
from llmrec.training.alternation import frozen
from llmrec.training.trainer import Trainer

WIDTH = 16


class Discriminator(nn.Module):
    """A logit for whether a row is this user's own."""

    def __init__(self, users: int, items: int) -> None:
        super().__init__()
        self.users, self.rows = Table(users, WIDTH, deviation=0.01), nn.Linear(items, WIDTH)
        self.output = nn.Sequential(nn.Tanh(), nn.Linear(WIDTH, 1))

    def forward(self, users: Tensor, rows: Tensor) -> Tensor:
        logits: Tensor = self.output(self.users.weight[users] + self.rows(rows))
        return logits[:, 0]


@register(
    "conv-gcf",
    family="adversarial",
    fidelity="reconstructed",
    paper="yuan2020exploring",
    needs={"generator"},
    baseline="conv-cf",
)
class GenerativeNoise(Shifting, AuxiliaryDefense):
    """Trains a generator of rows to fool a discriminator, under the worst noise in its blocks.

    The generator's loss is its own plus `fool` * softplus(-D(generated row)). After each block,
    every user's map moves by eps along that loss's gradient. The two networks step in turn, from a
    trained generator. Only the outline is the paper's, so this is the least certain reconstruction.
    """

    radii = (0.15, 0.08, 0.03)

    class Config(Shifting.Config):
        fool: float = Field(1, ge=0, description="Weight of the loss for not passing as real.")
        critic: Literal["binary", "pairwise"] = Field(
            "binary", description="The discriminator's loss: of each row, or of their difference."
        )

    config: Config

    def refine(self, trainer: Trainer, score: float) -> float:
        self.discriminator = Discriminator(trainer.data.n_users, trainer.data.n_items)
        self.attach(trainer, self.discriminator)
        self.optimizer = trainer.optimizer_for(self.discriminator)
        return super().refine(trainer, score)

    def length(self, trainer: Trainer) -> float:
        done = trainer.network.forward(next(trainer.samples.epoch(trainer.context.rng("lengths"))))
        assert isinstance(done, OwnPass)
        return float(done.inner[BLOCKS[0]].square().sum(dim=1).mean().sqrt())

    def generator_losses(self, forward: Pass) -> Tensor:
        assert isinstance(forward, OwnPass)
        self.generated = forward.inner["logits"].sigmoid() * forward.batch.given["mask"]
        passing = self.discriminator(forward.batch.users, self.generated)
        return forward.losses + self.config.fool * softplus(-passing)

    def noise(self, forward: Pass, trainer: Trainer) -> Sites:
        assert isinstance(forward, OwnPass)
        sites, clean = {n: forward.inner[n] for n in BLOCKS}, self.generator_losses(forward)
        return Perturbation(self.eps).shifts(sites, lambda _: clean, clean)

    def shifted_losses(self, forward: Pass, trainer: Trainer) -> Tensor:
        noisy = forward.batch.giving(**self.noise(forward, trainer))
        return self.generator_losses(trainer.network.forward(noisy))

    def step(self, batch: Batch, trainer: Trainer, proceed: Callable[[Batch], None]) -> None:
        with frozen(self.discriminator):
            proceed(batch)
        rows = torch.cat([batch.given["rows"], self.generated.detach()])
        real, fake = self.discriminator(batch.users.tile(2), rows).chunk(2)
        binary = self.config.critic == "binary"
        (softplus(-real) + softplus(fake) if binary else softplus(fake - real)).mean().backward()
        self.optimizer.step()
