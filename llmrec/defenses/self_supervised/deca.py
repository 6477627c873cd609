from dataclasses import replace
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from llmrec.data import Dataset
from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.models.base import Findings
from llmrec.models.network import Batch, Network, Pass
from llmrec.models.tables import Table, products
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.seeds import derive
from llmrec.training.trainer import Trainer

#: A value for each sample's observed pair, and one for its sampled pair.
Both = tuple[Tensor, Tensor]


class Factors(nn.Module):
    """A bare matrix factorisation, whose scores are logits."""

    def __init__(self, data: Dataset, dim: int, native: bool) -> None:
        super().__init__()
        self.users = Table(data.n_users, dim, deviation=0.01)
        self.items = Table(data.n_items, dim, deviation=0.01)
        self.native = native

    def forward(self, batch: Batch) -> Both:
        found = products(self.users, self.items, batch, self.native)
        return found.positive, found.negative


def denoise_positives(liked: Both, logits: Both, trust: float) -> Both:
    """The cost of each pair if all that is liked is observed. ``logits`` are those of h."""
    observed = (1 - liked[0]) * softplus(-logits[0])
    return observed, (1 - liked[1]) * softplus(logits[1]) + trust * liked[1]


def denoise_negatives(liked: Both, logits: Both, trust: float) -> Both:
    """The cost of each pair if nothing disliked is observed. ``logits`` are those of h'."""
    observed = liked[0] * softplus(-logits[0]) + trust * (1 - liked[0])
    return observed, liked[1] * softplus(logits[1])


def divergence(first: Tensor, second: Tensor) -> Tensor:
    """KL(first || second) between the Bernoulli distributions with those logits."""
    return first.sigmoid() * (first - second) + softplus(second) - softplus(first)


def disagreement(own: Tensor, other: Tensor, alpha: float) -> Tensor:
    """alpha KL(other || own) + (1 - alpha) KL(own || other)."""
    forward = divergence(other, own)
    return forward if alpha == 1 else torch.lerp(divergence(own, other), forward, alpha)


def train_prior(trainer: Trainer) -> Network:
    """An undefended copy of the network, trained from another seed and then frozen."""
    network, context = trainer.network, trainer.context
    prior = type(network)(**dict(network.config))
    context = replace(context, seed=derive(context.seed, "deca"), findings=Findings())
    Trainer(prior, trainer.data, context, network.native).fit()
    return prior.requires_grad_(False)


@register(
    "deca",
    family="self-supervised",
    fidelity="reconstructed",
    paper="wang2022learning",
    needs={"losses"},
)
class CrossModelAgreement(AuxiliaryDefense):
    """Trains the model to agree with a second one, since models disagree most about noise.

    What a user likes is hidden, and two small MFs say how it shows in the log: h is the chance
    that a disliked item is observed, and h' that a liked one is. Steps alternate between the
    likelihood under h and under h', in which a constant C stands for the case that is ruled out.
    Each adds the KL divergence from a second opinion. In `cotrained` (DeCA) that is a third MF,
    which learns from the divergence alone. In `prior` (DeCA(p)) it is an undefended copy of the
    model, trained first from another seed and frozen. Only the model itself serves lists.

    The authors' loss is pointwise, which left MF well below no defence, so this is a ranking form
    of it. With f = sigmoid(positive's score - negative's), the observed item is liked with chance
    f and the sampled one with 1 - f. C1 and C2 then have one role and are one setting, and the
    prior is trained with the model's own loss. The loss is divided by C, so that the model's own
    penalty can stand in for the authors'. A share of the model's own loss is kept, without which
    it falls below no defence on sparse data. The auxiliary vectors have length 8 and not 32, and
    C is 10, since at 1,000 the auxiliary models have next to no weight. Logarithms are taken from
    logits, with no constant added. As in the authors' code, alpha is on KL(second opinion || f).

    The default weights make the loss flatter than the model's own, which strengthens its penalty:
    compare with a model whose `l2` is higher.
    """

    class Config(MethodConfig):
        variant: Literal["cotrained", "prior"] = Field(
            "cotrained",
            description="The second opinion: a small MF, or a frozen copy of the model.",
        )
        trust: Annotated[float, Search(1, 1000)] = Field(
            10, gt=0, description="The constant C. Higher values favour the log over agreement."
        )
        alpha: float = Field(
            1, ge=0, le=1, description="Share of KL(second opinion || model); the rest is reversed."
        )
        scale: Annotated[float, Search(0.2, 3)] = Field(
            0.6, ge=0, description="Weight of the DeCA loss, once it is divided by C."
        )
        keep: float = Field(0.25, ge=0, le=1, description="Weight left to the model's own loss.")
        dim: int = Field(8, ge=1, le=4096, description="Length of the auxiliary MFs' vectors.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        self.prior = train_prior(trainer) if self.config.variant == "prior" else None
        network = trainer.network
        names = ["disliked", "liked"] + (["opinion"] if self.prior is None else [])
        self.models = nn.ModuleDict(
            {name: Factors(trainer.data, self.config.dim, network.native) for name in names}
        )
        self.attach(trainer, self.models)
        trainer.optimizer = trainer.optimizer_for(network)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        config, batch = self.config, forward.batch
        own = torch.sub(*forward.scores())
        other = self.models["opinion"](batch) if self.prior is None else self.prior(batch).scores()
        preferred = own.sigmoid()
        liked = preferred, 1 - preferred
        if trainer.optimizer.steps % 2:
            costs = denoise_negatives(liked, self.models["liked"](batch), config.trust)
        else:
            costs = denoise_positives(liked, self.models["disliked"](batch), config.trust)
        # The two pairs of a sample have the same divergence.
        total = torch.add(*costs).add(disagreement(own, torch.sub(*other), config.alpha), alpha=2)
        kept = losses.sub(forward.losses, alpha=1 - config.keep)
        return kept.add(total, alpha=config.scale / config.trust)
