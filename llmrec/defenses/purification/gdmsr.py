import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import embedding, softplus

from llmrec.data import Dataset
from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.defenses.ranks import rank_within
from llmrec.models.base import Floats, Indices
from llmrec.models.network import Pass
from llmrec.models.sequential.transformer import Transformer
from llmrec.models.side.social_gcn import SocialGraph
from llmrec.models.windows import Windows
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.trainer import Trainer

#: Items that stand for a user, the scorer's width, and links that it learns from in a step.
ITEMS, WIDTH, SAMPLED = 6, 16, 64


def kept_links(users: Indices, scores: Floats, rate: float, fewest: int) -> NDArray[np.bool_]:
    degrees = np.bincount(users)[users]
    cut = np.floor(np.floor(np.log2(degrees)) * rate) * (degrees >= fewest)
    return np.asarray(rank_within(users, scores) >= cut)


class LinkScorer(nn.Module):
    """A Transformer layer with no positions, over two users' most popular items and an end mark."""

    favourites: Tensor

    def __init__(self, data: Dataset, dim: int) -> None:
        super().__init__()
        items = data.matrix.indices
        ordered = items[np.lexsort([-data.popularity[items], data.owners])]
        places = data.matrix.indptr[:-1, None] + np.arange(ITEMS) % data.lengths.clip(1)[:, None]
        favourites = np.where(
            data.lengths[:, None] > 0, ordered.take(places, mode="clip"), data.n_items
        )
        self.register_buffer("favourites", torch.from_numpy(favourites).long(), persistent=False)
        self.project, self.output = nn.Linear(dim, WIDTH, bias=False), nn.Linear(WIDTH, 1)
        self.marks = nn.Parameter(torch.randn(2, WIDTH) * 0.1)
        self.layer = Transformer(WIDTH, 1, 2, 2 * WIDTH, 0)

    def forward(self, network: SocialGraph, users: Tensor, others: Tensor) -> Tensor:
        items = nn.functional.pad(self.project(network.items.weight), (0, 0, 0, 1))
        first, second = (embedding(self.favourites[each], items) for each in (users, others))
        both = (first.mean(dim=1) * second.mean(dim=1) * WIDTH)[:, None]
        tokens = torch.cat([first, second + self.marks[0], both + self.marks[1]], dim=1)
        windows = Windows(
            users.new_zeros(tokens.shape[:2]).flatten(), torch.full_like(users, tokens.shape[1])
        )
        states = self.layer(tokens.flatten(0, 1), windows, False, network.native)
        logits: Tensor = self.output(states[windows.lasts])
        return logits[:, 0]


@register(
    "gdmsr",
    family="purification",
    fidelity="reconstructed",
    paper="quan2023robust",
    needs={"social"},
    baseline="social-gcn",
)
class PreferenceGuided(AuxiliaryDefense):
    """Cuts each user's social links that the two users' items explain least.

    A scorer learns to tell kept links from random pairs. Every few epochs its scores are smoothed,
    and a user with at least `fewest` links loses floor(log2(links)) * `rate` of the original ones.
    To learn in few steps, it reads six items of each user and not thirty, and its end token starts
    as the product of their two means.
    """

    class Config(MethodConfig):
        weight: float = Field(0.02, gt=0, description="Weight of the scorer's loss.")
        rate: float = Field(0.5, ge=0, description="Links cut for each doubling of their number.")
        fewest: int = Field(5, ge=1, description="A user with fewer links keeps them all.")
        interval: int = Field(10, ge=1, description="Epochs between two cuts.")
        memory: float = Field(
            0.5, ge=0, lt=1, description="Share of a link's old score that stays."
        )

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        self.scorer = LinkScorer(trainer.data, trainer.network.config.dim)
        self.adopt(trainer, self.scorer, 0.25)
        self.scores = np.zeros(len(trainer.network.get_buffer("gates")), np.float32)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        network = trainer.network
        assert isinstance(network, SocialGraph)
        links, rows = network.links, (network.gates + 1e-6).multinomial(SAMPLED, replacement=True)
        others = torch.cat([links.sources[rows], torch.randint_like(rows, links.shape[0])])
        true, false = self.scorer(network, links.targets[rows].tile(2), others).chunk(2)
        return losses + self.config.weight * (softplus(-true) + softplus(false)).mean()

    @torch.no_grad()
    def end_epoch(self, trainer: Trainer) -> None:
        network, config = trainer.network, self.config
        assert isinstance(network, SocialGraph)
        if trainer.epoch % config.interval != config.interval // 2:
            return
        blocks = zip(
            network.links.targets.split(4096), network.links.sources.split(4096), strict=True
        )
        fresh = torch.cat([self.scorer(network, *ends) for ends in blocks]).sigmoid()
        self.scores += (1 - config.memory) * (fresh.numpy(force=True) - self.scores)
        users = network.links.targets.numpy(force=True)
        kept = kept_links(users, self.scores, config.rate, config.fewest)
        network.gates = torch.from_numpy(kept).to(network.gates)
