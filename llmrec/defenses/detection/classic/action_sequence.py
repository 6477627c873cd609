from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from pydantic import Field
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn

from llmrec import core
from llmrec.data import Dataset
from llmrec.defenses.detection.classic.supervised import Supervised, on_graph
from llmrec.models.base import Context, Floats
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.resources import seeded

#: An episode's most steps, how much of its state the agent keeps at each, and a batch.
STEPS, MEMORY, BATCH = 12, 0.8, 256


class Watcher(nn.Module):
    """A GRU reads the actions, attention sums its states, and one more step decides."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.GRU(inputs, size, batch_first=True), nn.GRUCell(size, size)
        self.attention = nn.Sequential(
            nn.Linear(inputs + size, size), nn.Tanh(), nn.Linear(size, 1, False)
        )
        self.verdict = nn.Sequential(nn.Dropout(0.5), nn.Linear(size, 1))

    def attend(self, actions: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The state and the weight of each step."""
        states = self.encoder(actions)[0]
        logits = self.attention(torch.cat([actions, states], 2))[..., 0]
        padding = torch.arange(actions.shape[1]) >= lengths[:, None]
        return states, logits.masked_fill(padding, -torch.inf).softmax(1)

    def forward(self, actions: Tensor, lengths: Tensor) -> Tensor:
        states, weights = self.attend(actions, lengths)
        last = states[torch.arange(len(states)), lengths - 1]
        logits: Tensor = self.verdict(self.decoder((weights[..., None] * states).sum(1), last))
        return logits[:, 0]

    def learn(self, actions: Tensor, lengths: Tensor, attacked: Tensor, steps: int) -> None:
        """Each batch has both classes alike."""
        optimizer = torch.optim.AdamW(self.parameters(), 0.005, weight_decay=0.01)
        classes = [(attacked == each).nonzero()[:, 0] for each in (False, True)]
        for _ in range(steps):
            rows = torch.cat([each[torch.randint(len(each), (BATCH // 2,))] for each in classes])
            logits = self(actions[rows], lengths[rows])
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(
                logits, attacked[rows].float()
            ).backward()
            optimizer.step()
        self.eval()


def roll_out(data: Dataset, items: Floats, eps: float) -> tuple[Tensor, Tensor]:
    """What an agent recommends after each of a user's last events, and how many those are.

    Its state is a fading sum of item vectors, and its action the mean of its top five. With
    ``eps``, each state is first moved against the gradient of that action's score, by its sign.
    """
    events = data.sequences.select("user", "item").group_by("user", maintain_order=True).tail(STEPS)
    users, chosen = events.to_numpy().T
    steps = np.arange(len(users)) - users.searchsorted(users)
    states = np.zeros((data.n_users, items.shape[1]), np.float32)
    actions = np.zeros((data.n_users, STEPS, items.shape[1]), np.float32)

    def act(states: Floats) -> Floats:
        return np.asarray(items[core.top_k(states, items, 5)[0]].mean(axis=1))

    for step in range(steps.max() + 1):
        now = users[steps == step]
        states[now] = MEMORY * states[now] + items[chosen[steps == step]]
        own = normalize(states[now])
        actions[now, step] = act(own - eps * np.sign(act(own)) if eps else own)
    return torch.from_numpy(actions), torch.from_numpy(np.bincount(users, minlength=data.n_users))


@register(
    "action-sequence",
    family="detection",
    fidelity="reconstructed",
    paper="cao2020adversarial",
    needs={"order"},
)
class ActionSequence(Supervised):
    """Watches what a recommender does for each user, and flags episodes that look attacked.

    It judges outputs and not profiles. The paper watches a reinforcement learner; here the frozen
    agent ranks by the log's singular vectors. Attacked episodes are those of states that were
    perturbed by FGSM, and those of staged or labelled fakes. Only an outline was at hand.
    """

    class Config(MethodConfig):
        dim: int = Field(32, ge=2, le=256, description="Of the actions and of the GRU.")
        epochs: int = Field(200, ge=1, description="Batches to learn from.")
        eps: float = Field(0.1, ge=0, description="FGSM's step on a state of length 1. 0: none.")

    config: Config

    def suspect(self, data: Dataset, context: Context) -> Floats:
        seen = data.seen.astype(np.float32)
        values, right = randomized_svd(seen, min(self.config.dim, *seen.shape), random_state=0)[1:]
        items = (right.T * np.sqrt(values)).astype(np.float32)
        items /= np.sqrt(np.square(items).mean(axis=1) @ data.popularity / seen.nnz)
        return on_graph(data, context, partial(self._prepare, items, context))

    def _prepare(self, items: Floats, context: Context, log: Dataset) -> Callable[[Floats], Floats]:
        config, (clean, lengths) = self.config, roll_out(log, items, 0)
        crafted = roll_out(log, items, config.eps)[0] if config.eps else None

        def score(signs: Floats) -> Floats:
            rows = np.flatnonzero(signs)
            parts = [(clean[rows], lengths[rows], torch.from_numpy(signs[rows] > 0))]
            if crafted is not None:
                own = np.flatnonzero(signs < 0)[: (signs > 0).sum()]
                parts.append((crafted[own], lengths[own], torch.ones(len(own), dtype=torch.bool)))
            with seeded(context.seed):
                watcher = Watcher(items.shape[1], config.dim)
                actions, steps, attacked = (torch.cat(each) for each in zip(*parts, strict=True))
                watcher.learn(actions, steps, attacked, config.epochs)
            with torch.no_grad():
                batches = zip(clean.split(4096), lengths.split(4096), strict=True)
                return torch.cat([watcher(*each) for each in batches]).double().numpy()

        return score
