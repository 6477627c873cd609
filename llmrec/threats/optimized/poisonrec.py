import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from llmrec.registry.declaration import register
from llmrec.threats.brief import Brief
from llmrec.threats.optimized import Choosing, Proposals
from llmrec.threats.optimized.surrogate import Surrogate

CLIP, EPOCHS = 0.1, 4


class TreePolicy(nn.Module):
    """Walks down a binary tree whose leaves are items, so neighbours share what is learned."""

    def __init__(self, leaves: int) -> None:
        super().__init__()
        depth = max(1, (leaves - 1).bit_length())
        path = (torch.arange(leaves)[:, None] + (1 << depth)) >> torch.arange(depth)
        self.nodes, self.sides = path >> 1, 1 - 2 * (path & 1)
        self.leanings = nn.Parameter(torch.zeros(1 << depth))
        self.optimizer = torch.optim.Adam(self.parameters(), 0.15)

    def forward(self) -> Tensor:
        """The logarithm of each leaf's chance."""
        return logsigmoid(self.sides * self.leanings[self.nodes]).sum(1).log_softmax(0)

    def draw(self, count: int) -> Tensor:
        return torch.multinomial(self().detach().exp(), count)

    def learn(self, drawn: Tensor, weights: Tensor, rewards: Tensor) -> None:
        """Clipped PPO on episodes by draws, with normalised rewards. ``weights`` are of draws."""
        advantages = ((rewards - rewards.mean()) / (rewards.std() + 1e-12))[:, None]
        before = self().detach()[drawn]
        for _ in range(EPOCHS):
            self.optimizer.zero_grad()
            ratios = (self()[drawn] - before).exp()
            gains = torch.minimum(
                ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages
            )
            (-(gains * weights).sum()).backward()
            self.optimizer.step()


@register("poisonrec", family="optimised", fidelity="reconstructed", paper="song2020poisonrec")
class PoisonRec(Choosing):
    """Fakes from a policy that learns by trial, rewarded with the targets' exposure.

    The policy picks items through a tree over the chart, and is trained by PPO. An episode draws
    one list, of which each fake takes as much as it holds, so that the reward tells lists apart.
    The paper's policy also reads the items so far, and is rewarded by the victim itself.
    """

    class Config(Choosing.Config):
        episodes: int = Field(8, ge=2, le=1000, description="Trials in a round.")

    config: Config

    def propose(self, brief: Brief, surrogate: Surrogate) -> Proposals:
        pool = self.pool(brief)
        policy, longest = TreePolicy(len(pool)), max(1, brief.places.max())
        used = torch.from_numpy((brief.places > np.arange(longest)[:, None]).mean(axis=1))
        for _ in range(self.config.rounds + 1):
            drawn, rewards = [policy.draw(longest) for _ in range(self.config.episodes)], []
            for leaves in drawn:
                rewards.append((yield brief.profiles([pool[leaves.numpy()]] * len(brief.lengths))))
            policy.learn(torch.stack(drawn), used, torch.tensor(rewards))
