from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, softplus

from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.models.network import Pass
from llmrec.models.pairwise import SITES
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.seeds import stream
from llmrec.training.optimizer import RowAdam
from llmrec.training.trainer import Trainer

#: The width of the generator's hidden layer.
WIDTH = 16
#: Uniformity compares vectors within groups of this many samples.
GROUP = 32


class Generator(nn.Module):
    """Gives a weight between 0 and 1 to each sample's positive, and to its negative."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.user, self.item = nn.Linear(dim, WIDTH), nn.Linear(dim, WIDTH, bias=False)
        self.output = nn.Linear(WIDTH, 1)

    def forward(self, vectors: Sequence[Tensor]) -> list[Tensor]:
        user, *items = (each.detach() for each in vectors)
        shared = self.user(user)
        return [self.output((self.item(i) + shared).relu()).squeeze(1).sigmoid() for i in items]


def unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(-1, keepdim=True) + 1e-24).rsqrt()


def ranking(scores: Sequence[Tensor], weights: Sequence[Tensor]) -> Tensor:
    """BPR on weighted scores. Both arguments hold the positives' values, then the negatives'."""
    return softplus(weights[1] * scores[1] - weights[0] * scores[0])


def alignment(users: Tensor, positives: Tensor, weights: Tensor) -> Tensor:
    """Each pair's weighted squared distance. The vectors have length 1."""
    return weights * (2 - 2 * (users * positives).sum(-1))


def uniformity(vectors: Tensor) -> Tensor:
    """log mean exp(-2 |a - b|^2) over the pairs of each full group. The vectors have length 1."""
    if (size := min(GROUP, len(vectors))) < 2:
        return vectors.new_zeros(())
    groups = vectors[: len(vectors) // size * size].unflatten(0, (-1, size))
    others = 1 - torch.eye(size, device=vectors.device)
    kernel = torch.exp(4 * (groups @ groups.mT)) * others
    return torch.log(kernel.mean() * size / (size - 1)) - 4


def mismatch(generator: Generator, forward: Pass, tables: Sequence[Tensor]) -> Tensor:
    """1 - cos of the ranking's and the alignment's gradients, summed over the tables' columns."""
    user, positive, negative = vectors = _vectors(forward)
    weights = generator(vectors)
    # Pass.scores() may come from the Rust primitives, which have no second derivative.
    scores = (user * positive).sum(-1), (user * negative).sum(-1)
    losses = ranking(scores, weights), alignment(unit(user), unit(positive), weights[0])
    first, second = (torch.autograd.grad(each.sum(), tables, create_graph=True) for each in losses)
    cosines = [cosine_similarity(a, b, dim=0) for a, b in zip(first, second, strict=True)]
    return torch.sum(1 - torch.cat(cosines))


def _vectors(forward: Pass) -> list[Tensor]:
    sites = forward.sites()
    return [sites[name] for name in SITES]


@register(
    "bod",
    family="purification",
    fidelity="reconstructed",
    paper="wang2023efficient",
    needs={"losses", "triple-vectors"},
)
class BilevelDenoising(AuxiliaryDefense):
    """Weighs each pair by a small network, trained so that two losses agree on their gradients.

    A generator maps a user's and an item's vectors to a weight w. The model is trained on BPR of
    the scores times w, plus w times the distance between the user's and the positive's directions
    (alignment), plus a term that spreads all directions apart (uniformity). After each epoch the
    generator takes one step on a fresh batch, to raise the cosine between the gradients of the
    first two terms, column by column of the learned tables.

    The authors' code applies every weight to every sample, and gives the generator's step a user
    twice. Here each pair has its own weight, that step takes a user and an item, the generator's
    inputs are held constant, and checkpoints are compared on validation data. The model keeps its
    own batch size, learning rate and penalty. The authors' weights for alignment and uniformity,
    1 and 0.5, were far worse than no defence on dense data, so the defaults are a fiftieth of them.

    Three changes save time. Those two terms enter once in `interval` steps, that many times as
    strongly. Uniformity compares vectors within groups of 32 samples and not the whole batch. The
    generator has 16 hidden units and not 64, and its last two linear layers are merged into one.

    Weights below 1 shrink the scores, which strengthens the model's own penalty. Under uniform
    misclicks the generator did not give the noise lower weights: compare with `weights=constant`.
    """

    class Config(MethodConfig):
        weights: Literal["generated", "constant"] = Field(
            "generated", description="constant: all are 1/2, which shows what the generator adds."
        )
        alignment: Annotated[float, Search(0.01, 1)] = Field(
            0.02, ge=0, description="Weight of the distance between a user and their item."
        )
        uniformity: Annotated[float, Search(0.01, 1)] = Field(
            0.01, ge=0, description="Weight of the term that spreads vectors over the sphere."
        )
        interval: int = Field(
            16, ge=1, le=100, description="Steps between two uses of alignment and uniformity."
        )
        lr: Annotated[float, Search(1e-4, 1e-2)] = Field(
            0.001, gt=0, le=10, description="The generator's learning rate."
        )

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        if self.config.weights == "constant":
            return
        self.generator = Generator(trainer.network.config.dim)
        self.attach(trainer, self.generator)
        self.optimizer = RowAdam(self.generator, self.config.lr, native=False)
        for place, moments in enumerate(self.optimizer.moments):
            self.generator.register_buffer(f"moments{place}", moments)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        config = self.config
        if config.weights == "constant":
            weights = [torch.full_like(losses, 0.5)] * 2
        else:
            with torch.no_grad():
                weights = self.generator(_vectors(forward))
        losses = losses - forward.losses + ranking(forward.scores(), weights)
        if trainer.optimizer.steps % config.interval:
            return losses
        user, positive, negative = map(unit, _vectors(forward))
        spread = (2 * uniformity(user) + uniformity(positive) + uniformity(negative)) / 4
        terms = (
            config.alignment * alignment(user, positive, weights[0]) + config.uniformity * spread
        )
        return losses + config.interval * terms

    def end_epoch(self, trainer: Trainer) -> None:
        if self.config.weights == "constant":
            return
        network, rng = trainer.network, stream(trainer.context.seed, f"bod {trainer.epoch}")
        forward = network.forward(next(trainer.samples.epoch(rng)))
        tables = [network.get_parameter(f"{name}.weight") for name in ("users", "items")]
        mismatch(self.generator, forward, tables).backward(inputs=self.optimizer.parameters)
        self.optimizer.steps = trainer.epoch - 1
        self.optimizer.step()
