"""The BPR loss of any model whose score is a dot product."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import softplus

from llmrec.models.network import Batch, Pass
from llmrec.models.tables import Table, candidate_scores, gather, products

SITES = ("user", "positive", "negative")


def stack_losses(users: Table, items: Table, stack: Batch) -> Tensor:
    """``Network.stack_losses``, with each user and negative read once."""
    candidates = torch.cat([stack.negatives[:1], stack.positives])
    scores = candidate_scores(users, items, stack.users[0], candidates)
    return softplus(scores[0] - scores[1:])


class PairwisePass(Pass):
    """softplus(p . b - p . a) for user vector p, positive a and negative b."""

    def __init__(
        self, users: Table | Tensor, items: Table | Tensor, batch: Batch, l2: float, native: bool
    ) -> None:
        self.batch, self.tables = batch, (users, items)
        self.products = products(users, items, batch, native)
        self._excess = self.products.negative - self.products.positive
        self.losses = softplus(self._excess)
        self.penalty = self.products.total_square.sum() * (l2 / 2 / len(batch.users))

    @property
    def vectors(self) -> tuple[Tensor, Tensor]:
        """Those of all users, and of all items."""
        users, items = (each.weight if isinstance(each, Table) else each for each in self.tables)
        return users, items

    def scores(self) -> tuple[Tensor, Tensor]:
        return self.products.positive, self.products.negative

    def sites(self) -> dict[str, Tensor]:
        return dict(zip(SITES, gather(*self.tables, self.batch), strict=True))

    def shifted(self, shifts: Mapping[str, Tensor]) -> Tensor:
        vectors = self.sites()
        for name, shift in shifts.items():
            vectors[name] = vectors[name] + shift
        return softplus((vectors["user"] * (vectors["negative"] - vectors["positive"])).sum(-1))

    def user_squares(self) -> Tensor:
        return self.products.user_square.detach()

    def worst_case(self, radius: Tensor | float) -> Tensor:
        """The same value and gradient as the general form, without building a vector.

        With d = b - a, the worst shifts are r d/|d| for p, and -r p/|p| and r p/|p| for a and b.
        They raise p . d by r (2|p| + |d|) + 2 r^2 cos(p, d), whose last term is constant.
        """
        user = self.products.user_square.clamp_min(1e-24).sqrt()
        gap = self.products.gap_square.clamp_min(1e-24).sqrt()
        with torch.no_grad():
            constant = self._excess / (user * gap) * (2 * radius)
        return softplus(self._excess + radius * (gap.add(user, alpha=2) + constant))
