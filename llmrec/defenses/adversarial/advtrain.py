from collections.abc import Callable
from dataclasses import replace

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from llmrec.defenses.refinement import Refinement
from llmrec.models.network import Batch
from llmrec.models.sequential import Sequential
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer


def reading(batch: Batch, mixture: Tensor, own: Tensor, others: Tensor) -> Batch:
    """The batch with mixed inputs. Column 0 is a token's own item, and the rest are ``others``."""
    assert batch.windows is not None
    vectors = torch.addmm(mixture[:, :1] * own, mixture[:, 1:], others)
    return batch._replace(windows=replace(batch.windows, vectors=vectors))


def worst_mixture(
    network: Sequential, batch: Batch, candidates: Tensor, steps: int, size: float
) -> Tensor:
    """For each token, shares of its own item and of the candidates that raise the loss.

    Each candidate stands for its part of the catalogue, so the shares are scaled to match those
    that a step over all items would give.
    """
    assert batch.windows is not None
    items, table = batch.windows.items, network.items.weight.detach()
    own, others = table[items], table[candidates]
    scale = (candidates != items[:, None]) * (network.mask / len(candidates)) ** 0.5
    scale = torch.cat([torch.ones_like(own[:, :1]), scale], dim=1)
    mixture = torch.zeros_like(scale).index_fill_(1, items.new_zeros(1), 1)
    for _ in range(steps):
        losses = network.forward(reading(batch, mixture.requires_grad_(), own, others)).losses
        (slope,) = torch.autograd.grad(losses.sum(), mixture)
        stepped = mixture.detach().addcmul(normalize(slope * scale), scale, value=size).relu_()
        total = stepped.sum(dim=1, keepdim=True)
        mixture = torch.where(total > 0, stepped / total, mixture.detach())
    return mixture


@register(
    "advtrain",
    family="adversarial",
    fidelity="checked",
    paper="yue2022defending",
    needs={"sequences"},
    baseline="sasrec",
)
class AdversarialSubstitution(Refinement):
    """Also trains on histories in which some items are replaced by the most misleading mixtures.

    After each ordinary step, every input becomes a mixture over items, and climbs the loss by
    normalised gradient steps with dropout off. A share of the inputs keep their mixtures for a
    second step. It was designed against substitutions in a history at query time, not poisoning.

    The authors mix over the whole catalogue, whose size multiplies time and memory. Here each
    batch draws `candidates` items, which is exact when the catalogue is no larger. Training carries
    on from the converged model, and gradients are not clipped.
    """

    class Config(Refinement.Config):
        share: float = Field(0.5, ge=0, le=1, description="Share of the inputs that are replaced.")
        size: float = Field(1, ge=0, description="Length of each gradient step.")
        steps: int = Field(3, ge=1, le=50, description="Gradient steps for each mixture.")
        candidates: int = Field(128, ge=1, description="Items that a batch's mixtures draw on.")

    config: Config

    def acts(self) -> bool:
        return bool(self.config.share and self.config.size)

    def carry_on(self, trainer: Trainer, epochs: int) -> float:
        return trainer.run(epochs)

    def step(self, batch: Batch, trainer: Trainer, proceed: Callable[[Batch], None]) -> None:
        proceed(batch)
        network, config = trainer.network, self.config
        assert isinstance(network, Sequential)
        assert batch.windows is not None
        items = batch.windows.items
        drawn = self.rng.choice(network.mask, min(config.candidates, network.mask), replace=False)
        candidates = torch.from_numpy(drawn).to(items)
        network.eval()
        mixture = worst_mixture(network, batch, candidates, config.steps, config.size)
        network.train()
        restored = torch.from_numpy(self.rng.random(len(items)) >= config.share).to(items.device)
        restored |= items == network.mask
        mixture[restored] = torch.eye(1, mixture.shape[1]).to(mixture)
        own, others = (network.items.rows(each, network.native) for each in (items, candidates))
        proceed(reading(batch, mixture, own, others))
