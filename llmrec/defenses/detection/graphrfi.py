from collections.abc import Callable

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy

from llmrec.defenses.base import Defense
from llmrec.defenses.detection.fraudsters import line_up
from llmrec.defenses.detection.shadow import Shadow
from llmrec.models.base import Suspicion
from llmrec.models.network import Pass
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.trainer import Epochs, Trainer

BATCH, RATE, FRAUD_WEIGHT = 512, 0.01, 2
#: With fewer users than this, the forest makes several passes at a time.
FEW = 10_000


def of_users(values: Tensor, users: Tensor) -> Tensor:
    """Each user's value, or 0 for one whom a later defence has added."""
    return values[users.clamp(max=len(values) - 1)] * (users < len(values))


class Forest(nn.Module):
    """Soft decision trees, whose branches and leaves are linear in the features."""

    def __init__(self, features: int, trees: int, depth: int) -> None:
        super().__init__()
        self.trees, self.depth = trees, depth
        self.branches = nn.Linear(features, trees * (2**depth - 1))
        self.leaves = nn.Linear(features, trees * 2**depth)
        self.optimizer = torch.optim.AdamW(self.parameters(), RATE)

    def forward(self, features: Tensor) -> Tensor:
        """Each row's probability of fraud."""
        left = self.branches(features).sigmoid().unflatten(1, (self.trees, -1))
        reach = torch.ones_like(left[..., :1])
        for level in left.split([2**level for level in range(self.depth)], dim=-1):
            reach = torch.cat([reach * level, reach * (1 - level)], dim=-1)
        return torch.sum(reach * self.leaves(features).view_as(reach), -1).sigmoid().mean(-1)

    def learn(self, features: Tensor, labels: Tensor) -> None:
        """One pass over the rows."""
        for rows in torch.randperm(len(labels), device=labels.device).split(BATCH):
            weights = 1 + (FRAUD_WEIGHT - 1) * labels[rows]
            self.optimizer.zero_grad()
            binary_cross_entropy(self(features[rows]), labels[rows], weights).backward()
            self.optimizer.step()


@register(
    "graphrfi",
    family="detection",
    fidelity="reconstructed",
    paper="zhang2020gcn",
    needs={"losses", "sites"},
)
class GraphRfi(Defense):
    """Weighs each user's loss by the chance that they are genuine, from a neural random forest.

    The forest reads how the recommender sees a user: their mean vector and their mean loss. It
    learns, between epochs, to tell the training users from known fraudsters, which the defence
    makes up and the recommender never trains on. Where users have vectors of their own, the
    fraudsters' are fitted against the frozen model.

    This is the adaptation to ranking that the survey evaluates, and not the paper's graph network
    for ratings, which needs true labels. The error feature is the model's own loss, features are
    standardised, and all weights are 1 until the forest's first pass.

    A campaign that is already in the data is labelled genuine, and the model has fitted it. So on
    a few thousand users, or with a sequential model, its fakes may look no worse than real users.
    """

    class Config(MethodConfig):
        known: float = Field(0.1, gt=0, le=1, description="Known fraudsters for each user.")
        trees: int = Field(5, ge=1, le=200, description="Trees in the forest.")
        depth: int = Field(3, ge=1, le=10, description="Levels of each tree.")
        every: Epochs = Field(
            "auto", description="Epochs between the forest's passes. auto: 10 at MF's pace."
        )

    config: Config

    def train(self, trainer: Trainer, proceed: Callable[[], float]) -> float:
        lineup, device = (
            line_up(trainer.data, trainer.context, self.config.known),
            trainer.context.device,
        )
        self.shadow, self.labels = (
            Shadow(trainer, lineup),
            torch.from_numpy(lineup.known).float().to(device),
        )
        self.fraud = torch.zeros_like(self.labels)
        self.users = trainer.data.n_users
        self.forest: Forest | None = None
        self.every = min(max(1, trainer.span(self.config.every, 10)), trainer.network.config.epochs)
        return proceed()

    def weigh_samples(self, forward: Pass, trainer: Trainer) -> Tensor:
        return 1 - of_users(self.fraud[: self.users], forward.batch.users)

    def end_epoch(self, trainer: Trainer) -> None:
        if trainer.epoch % self.every:
            return
        self.shadow.catch_up(self.every)
        users, features = self.shadow.describe()
        features = (features - features.mean(0)) / features.std(0, correction=0).clamp_min(1e-9)
        if self.forest is None:
            self.forest = Forest(features.shape[1], self.config.trees, self.config.depth).to(
                features
            )
        for _ in range(FEW // len(users) + 1):
            self.forest.learn(features, self.labels[users])
        with torch.no_grad():
            self.fraud[users] = self.forest(features)

    def refine(self, trainer: Trainer, score: float) -> float:
        scores = self.fraud[: self.users].double().numpy(force=True)
        trainer.context.findings.suspicions.append(Suspicion(scores, scores > 0.5))
        return score
