import math

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cosine_similarity

from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.defenses.contrast import anchors, nce
from llmrec.defenses.self_supervised.views import EdgeScorer
from llmrec.models.graph import Edges
from llmrec.models.network import Pass
from llmrec.models.side.social_gcn import SocialGraph, hearsay
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.trainer import Trainer

ROUNDS, DAMPING, SAMPLED = 5, 0.9, 256


def page_rank(links: Edges) -> Tensor:
    """Rank flows from followers to those whom they follow. One who has no follower gets none."""
    shares = links.shares(torch.ones_like(links.targets, dtype=torch.float32))
    ranks = even = shares.new_ones(links.shape[0], 1)
    for _ in range(40):
        ranks = (1 - DAMPING) * even + DAMPING * links.spread(ranks, shares, flipped=True)
    return ranks[:, 0] * (torch.bincount(links.sources, minlength=len(ranks)) > 0)


def cascade(links: Edges, seeds: Tensor, live: Tensor) -> Tensor:
    """The links that fire: the ``live`` ones of the seeds, and of all whom those reach in time."""
    reached = live.new_zeros(links.shape[0]).index_fill_(0, seeds, True)
    for _ in range(ROUNDS):
        fired = live & reached[links.sources]
        reached[links.targets[fired]] = True
    return fired


@register(
    "ssd-icga",
    family="self-supervised",
    fidelity="reconstructed",
    paper="sun2024self",
    needs={"social"},
    baseline="social-gcn",
)
class IndependentCascade(AuxiliaryDefense):
    """Uses only the links that a simulated cascade of influence reaches from well-followed users.

    Each link has a learned chance of firing. The result is pushed away from the raw graph's, the
    leaders' links must outscore ordinary ones and those absent ones, and the chances are kept
    uneven. Lists use the cascade from the leaders along links likelier than not. Several hops are
    repeated averages, where the authors take the softmax of the matrix's powers.
    """

    class Config(MethodConfig):
        weight: float = Field(0.003, ge=0, description="Weight of the three side losses.")
        seeds: float = Field(0.01, gt=0, le=1, description="Share of followed users who start it.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        network = trainer.network
        assert isinstance(network, SocialGraph)
        self.ranks, self.scorer = page_rank(network.links), EdgeScorer(network.config.dim, bias=0.5)
        count = math.ceil(self.config.seeds * int(self.ranks.count_nonzero()))
        self.leaders = self.ranks.topk(count).indices
        self._led = torch.isin(network.links.sources, self.leaders).nonzero()[:, 0]
        self.adopt(trainer, self.scorer, 0.1)
        network.encode_with("ssd-icga", self.denoised)

    def denoised(self, network: SocialGraph) -> Tensor:
        links, own, nodes = network.links, network.users.weight, network.smoothed(network.inputs())
        chances = (logits := self.scorer(links, own, own)).sigmoid()
        seeds, live = self.leaders, chances > 0.5
        if network.training:
            seeds, live = self.ranks.multinomial(len(seeds)), chances.bernoulli() > 0
        shares = links.softmax(chances, cascade(links, seeds, live) * network.gates)
        heard = hearsay(links, nodes[: len(own)], shares, network.config.hops)
        if network.training:
            self._last = logits, nodes, heard
        return network.influenced(nodes, heard)

    def hierarchy(self, network: SocialGraph, logits: Tensor) -> Tensor:
        links, own = network.links, network.users.weight
        rows, led, strangers = (
            torch.randint(n, (SAMPLED,), device=own.device)
            for n in (len(links), len(self._led), len(own))
        )
        user, usual = own[links.targets[rows]], logits[rows]
        alike = cosine_similarity(user, own[links.sources[rows]]).detach() / 2
        absent = self.scorer.between(user, own[strangers])
        first = 3 * (-alike).sigmoid() - logits[self._led[led]] + usual
        return (first.relu() + (3 * alike.sigmoid() - usual + absent).relu()).mean()

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        assert isinstance(trainer.network, SocialGraph)
        (logits, nodes, heard), users = self._last, anchors(forward.batch, 0)[0]
        agreement = -nce(
            (nodes[users] + heard[users]), trainer.network.heard(nodes)[users] + 1e-6, 0.3
        )
        entropy = torch.special.entr(logits.sigmoid().softmax(dim=0)).sum()
        total = agreement + self.hierarchy(trainer.network, logits) + entropy
        return losses.add(total, alpha=self.config.weight)
