import math
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import softplus

from llmrec.defenses.adversarial.spare_users import spare_users
from llmrec.defenses.base import Defense
from llmrec.models.base import Floats, Indices
from llmrec.models.network import Batch, Network
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.training.hessian import gradient, hessian, slopes, solve
from llmrec.training.trainer import Trainer

#: So many of the users with the fewest items stand in for a user who is yet to be added.
STAND_INS = 10
#: An added user has this many times the mean user's items, when `length` is auto.
LONGER = 4


def risk_direction(
    network: Network, batches: Sequence[Batch], damping: float, iterations: int
) -> Tensor:
    """v = (H + d I)^-1 g, with d = damping * |H g| / |g|.

    g is the gradient of the mean loss over all batches. H is the Hessian of the first batch's
    objective, which has the model's penalty too.
    """
    parameters = list(network.parameters())
    g = gradient(network.forward(batches[0]).losses.sum(), parameters)
    for batch in batches[1:]:
        g += gradient(network.forward(batch).losses.sum(), parameters)
    g /= sum(len(batch.users) for batch in batches)
    forward = network.forward(batches[0])
    product = hessian(forward.losses.mean() + forward.penalty, parameters)
    scale = float(product(g).norm() / g.norm().clamp_min(1e-30))
    return solve(product, g, damping * scale, iterations)


def influences(network: Network, users: Tensor, n_items: int, v: Tensor) -> Tensor:
    """For each item, -v . grad(the BPR loss of ``users`` preferring it to the mean item)."""
    places = torch.arange(max(len(users), n_items), device=users.device)
    items = places % n_items
    sites = network.forward(Batch(users[places % len(users)], items, items, items)).sites()
    scores = sites["user"][: len(users)] @ sites["positive"][:n_items].T
    losses = softplus(scores.mean(dim=1, keepdim=True) - scores).sum(dim=0)
    return -slopes(losses, list(network.parameters()), v)


def draw_profiles(
    influence: Floats, count: int, length: int, sharpness: float, rng: np.random.Generator
) -> Indices:
    """A row for each added user: distinct items of negative influence, the lowest most often."""
    helpful = np.flatnonzero(influence < 0)
    if len(helpful) <= length:
        return np.tile(helpful, (count, 1))
    values = influence[helpful].astype(np.float64)
    odds = np.exp(-sharpness * (values - values.min()) / (np.ptp(values) or 1))
    # The first to finish among exponential clocks of these rates are a draw without replacement.
    clocks = (rng.standard_exponential(len(odds)) / odds for _ in range(count))
    return np.stack([helpful[times.argpartition(length)[:length]] for times in clocks])


@register(
    "apt",
    family="adversarial",
    fidelity="reconstructed",
    paper="wu2021fight",
    needs={"losses", "sites", "triple-vectors"},
)
class AdversarialPoisoning(Defense):
    """Poisons its own training data, with users made to lower the loss on the real events.

    Training on one more sample z moves the real events' loss by -g . H^-1 grad(loss(z)), for that
    loss's gradient g and the objective's Hessian H. An item's influence is this for the ten users
    with the fewest items taking it. Added users draw items of negative influence with probability
    exp(-sharpness * influence), scaled to [-1, 0], and are drawn anew every `refresh` epochs.

    The authors factorise ratings by squared error, and this is reconstructed for BPR: z prefers
    the item to the mean item, and drawn items are positives, with no rating to choose. Training
    carries on from the converged model. H^-1 g comes from a few damped conjugate-gradient steps on
    one sample of the real events, where they run 1,000 steps of a stochastic series, and users are
    drawn every ten epochs and not every two. Their 50 users of 400 items on ML-100K become a share
    of the users and a multiple of the mean length.

    When the stage ends, the added users leave the model, and the graph if it has one. Only their
    effect on the other vectors is served, and a defence that refines later trains without them.

    Influence is that of the ten users and not of the added ones, who learn vectors of their own. So
    nothing guarantees that the real events' loss falls.
    """

    joins_late = True

    class Config(MethodConfig):
        size: Annotated[float, Search(0.005, 0.2)] = Field(
            0.05, ge=0, le=1, description="Added users, as a share of the real ones."
        )
        length: Annotated[int, Field(ge=1)] | Literal["auto"] = Field(
            "auto", description="Most items of an added user. auto: four times the mean user's."
        )
        sharpness: float = Field(
            20, ge=0, le=500, description="Higher values favour the most helpful items more."
        )
        epochs: int = Field(30, ge=1, description="Epochs with added users; at most the model's.")
        refresh: int = Field(10, ge=1, description="Epochs until the added users are replaced.")
        damping: float = Field(
            1, gt=0, description="Added to the Hessian, in units of its size along the gradient."
        )
        iterations: int = Field(5, ge=1, description="Conjugate-gradient steps of each solve.")
        samples: int = Field(32_768, ge=1, description="Samples that estimate the Hessian.")

    config: Config

    def refine(self, trainer: Trainer, score: float) -> float:
        config, lengths = self.config, trainer.data.lengths
        if not config.size:
            return score
        present = np.flatnonzero(lengths)
        count = math.ceil(config.size * len(present))
        length = config.length
        if length == "auto":
            length = round(LONGER * lengths[present].mean())
        epochs = min(config.epochs, trainer.network.config.epochs)
        rng, real = trainer.context.rng("apt"), trainer.samples
        with spare_users(trainer, count) as give:
            for done in range(0, epochs, config.refresh):
                shuffled = rng.permutation(present)
                stand_ins = shuffled[lengths[shuffled].argsort(kind="stable")[:STAND_INS]]
                influence = self._influence(trainer, list(real.epoch(rng)), stand_ins)
                give(draw_profiles(influence, count, length, config.sharpness, rng))
                trainer.run(min(config.refresh, epochs - done))
        return trainer.run(0)

    def _influence(self, trainer: Trainer, epoch: Sequence[Batch], users: Indices) -> Floats:
        """Only this step leaves the Rust primitives, which have no second derivative."""
        network, config = trainer.network, self.config
        columns = (
            torch.cat([getattr(batch, name) for batch in epoch]).split(config.samples)
            for name in ("users", "positives", "negatives", "rows")
        )
        batches = [Batch(*each) for each in zip(*columns, strict=True)]
        native, network.native = network.native, False
        v = risk_direction(network, batches, config.damping, config.iterations)
        stand_ins = torch.from_numpy(users).to(v.device)
        influence = influences(network, stand_ins, trainer.data.n_items, v)
        network.native = native
        return influence.numpy(force=True)
