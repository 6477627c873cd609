from collections.abc import Callable, Mapping
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices, Seen
from llmrec.models.blocks import best_in_rows
from llmrec.models.network import Batch, Network, Pass
from llmrec.models.tables import Table
from llmrec.registry.declaration import Search, register

#: The tower takes whole users, and about this many pairs at a time, so that it stays in the cache.
PAIRS = 1 << 14


class Head(nn.Module):
    """Scores a user's vector and an item's. Each is ``dim`` numbers for GMF, then the tower's."""

    def __init__(self, dim: int, width: int) -> None:
        super().__init__()
        self.sizes = [dim, width]
        #: The deviation of the noise that enters each hidden layer in training.
        self.noise = 0.0
        self.gmf = nn.Parameter(torch.ones(dim))
        self.user, self.item = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.hidden = nn.Linear(width, width // 2)
        self.output = nn.Parameter(torch.full((width // 2,), 0.5))
        self.output.data[::2] *= -1
        for layer in (self.user, self.hidden):
            nn.init.constant_(layer.bias, 0.1)

    def user_parts(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """The user's factor in the GMF product, and their term in the tower's first layer."""
        factor, rest = vectors.split(self.sizes, dim=-1)
        return factor * (self.gmf / self.gmf.square().mean().sqrt()), self.user(rest)

    def item_parts(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        factor, rest = vectors.split(self.sizes, dim=-1)
        return factor, self.item(rest)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        return self.layers(users, items)[-1]

    def layers(self, users: Tensor, items: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The tower's two hidden layers, and the score."""
        (p, a), (q, b) = self.user_parts(users), self.item_parts(items)
        first = self._shaken(a + b).relu()
        second = self._shaken(self.hidden(first)).relu()
        return first, second, (p * q).sum(-1) + second @ self.output

    def _shaken(self, values: Tensor) -> Tensor:
        if not self.training or not self.noise:
            return values
        return values.add(torch.randn_like(values), alpha=self.noise)

    def squares(self) -> Tensor:
        """The sum of the squares of the tower's weights."""
        weights = self.user.weight, self.item.weight, self.hidden.weight, self.output
        return torch.stack([each.square().sum() for each in weights]).sum()

    def against(self, items: Tensor) -> Callable[[Tensor], Tensor]:
        """``forward`` for every pair of some users and these items, without gradients.

        As relu(x + c) = max(x, -c) + c, a user's term c passes through each layer on its own, and
        a pair costs one maximum for each unit.
        """
        q, b = (part.T.contiguous() for part in self.item_parts(items))
        step = max(1, PAIRS // len(items))
        # matmul transposes and copies a batch if the other factor requires a gradient.
        weight, output = self.hidden.weight.detach(), self.output.detach()

        def score(users: Tensor) -> Tensor:
            p, a = self.user_parts(users)
            c = self.hidden(a)
            scores = torch.addmm((c @ output)[:, None], p, q)
            parts = (each.split(step) for each in (scores, -a[..., None], -c[..., None]))
            for rows, first, second in zip(*parts, strict=True):
                hidden = weight @ torch.maximum(b, first)
                rows += (output[None] @ hidden.clamp_min_(second))[:, 0]
            return scores

        return score


class NeuralPass(Pass):
    """A site is a whole row of a table, so a shift moves both branches."""

    def __init__(self, model: "NeuralMatrixFactorization", batch: Batch) -> None:
        self.batch, self._head, self._config = batch, model.head, model.config
        user = model.users.rows(batch.users, model.native)
        items = model.items.rows(torch.cat([batch.positives, batch.negatives]), model.native)
        self._user, self._items = user, items.view(2, *user.shape)
        self._scores: Tensor = self._head(user, self._items)
        self.losses = self._losses(self._scores)
        squares = (user.square().sum() + items.square().sum()) / len(user)
        self.penalty = (self._config.l2 * squares + self._config.decay * self._head.squares()) / 2

    def scores(self) -> tuple[Tensor, Tensor]:
        return self._scores[0], self._scores[1]

    def sites(self) -> dict[str, Tensor]:
        positive, negative = self._items
        return {"user": self._user, "positive": positive, "negative": negative}

    def shifted(self, shifts: Mapping[str, Tensor]) -> Tensor:
        user, *items = (site + shifts.get(name, 0) for name, site in self.sites().items())
        return self._losses(self._head(user, torch.stack(items)))

    def _losses(self, scores: Tensor) -> Tensor:
        positive, negative = scores
        if self._config.loss == "pointwise":
            return softplus(-positive) + softplus(negative)
        return softplus(negative - positive)


@register("ncf", family="collaborative", fidelity="reconstructed", paper="he2017neural")
class NeuralMatrixFactorization(Network):
    """Neural collaborative filtering (NeuMF): a weighted dot product plus a small perceptron.

    The score is h . (p * q) + w . relu(W2 relu(W1 [p'; q'] + b1) + b2), where the GMF branch's
    vectors p and q are learned apart from the tower's, p' and q'. Every event is a positive. A
    user with nothing to train on is served the list of the mean user's vector.

    It follows the usual statement of the model, with these departures. The log loss has one
    negative for each positive where the authors have four, and the two make one sample. The
    branches are not pre-trained. The tower has two narrow layers, since ranking runs it on every
    pair. The output has no bias. Vectors and the tower's weights are penalised, and h is scaled
    to a root mean square of 1, since its growth would undo the penalty.
    """

    offers = Network.offers | {"hidden-layers"}

    class Config(Network.Config):
        steps: ClassVar[int] = 20

        width: int = Field(
            16, ge=2, le=512, description="Length of the tower's vectors, and of its first layer."
        )
        loss: Literal["pointwise", "pairwise"] = Field(
            "pointwise", description="The log loss of the positive and of the negative, or BPR."
        )
        lr: Annotated[float, Search(1e-3, 3e-2)] = Field(
            0.01, gt=0, le=10, description="Adam's learning rate."
        )
        l2: Annotated[float, Search(1e-3, 1e-1)] = Field(
            0.015, ge=0, description="Penalty on the squared length of each sample's vectors."
        )
        decay: float = Field(0.001, ge=0, description="Penalty on the tower's squared weights.")

    config: Config
    known: Tensor

    def build(self, data: Dataset) -> None:
        dim, width = self.config.dim, self.config.width
        self.users = Table(data.n_users, dim + width, deviation=0.01)
        self.items = Table(data.n_items, dim + width, deviation=0.01)
        self.head = Head(dim, width)
        self.register_buffer("known", torch.from_numpy(data.lengths > 0))

    def forward(self, batch: Batch) -> NeuralPass:
        return NeuralPass(self, batch)

    @torch.no_grad()
    def scores(self, users: Indices) -> Floats:
        return self._scorer()(users)

    @torch.no_grad()
    def top_k(self, users: Indices, k: int, exclude: Seen) -> Indices:
        self.check_finite()
        return best_in_rows(self._scorer(), users, k, exclude)[0]

    def _scorer(self) -> Callable[[Indices], Floats]:
        table, score = self.users.weight, self.head.against(self.items.weight)
        mean = table[self.known].mean(dim=0)

        def scores(users: Indices) -> Floats:
            rows = torch.tensor(users.copy(), device=table.device)
            return score(table[rows].where(self.known[rows, None], mean)).numpy(force=True)

        return scores
