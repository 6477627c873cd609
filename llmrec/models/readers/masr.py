import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from llmrec.data import Dataset
from llmrec.models.network import Batch
from llmrec.models.readers.base import attention
from llmrec.models.readers.reranker import Reranker
from llmrec.models.tables import Table
from llmrec.registry.declaration import register


def distances(first: Tensor, second: Tensor, scale: Tensor) -> Tensor:
    """|scale * (a - b)|^2 for each row a of ``first`` and each row b of ``second``."""
    a, b = first * scale, second * scale
    return a.square().sum(-1)[..., None] + b.square().sum(-1)[..., None, :] - 2 * a @ b.mT


@register("masr", family="attentive", fidelity="reconstructed", paper="tran2019adversarial")
class MahalanobisRecommender(Reranker):
    """Ranks by learned Mahalanobis distances: to the user, and to the items of their history.

    The first stage (MDR) is minus the distance from the user to the item, less a bias. The second
    (MASS) forms a query from both, and takes its mean distance to the history's items, weighted by
    the softmax of a second distance. A user's history stands for their one playlist, whose
    vector is the mean of its items' and is added to the user's. The stages share their vectors and
    train together. The second orders a shortlist from the first.
    """

    offers = Reranker.offers | {"distances"}

    def build(self, data: Dataset) -> None:
        super().build(data)
        dim = self.config.dim
        self.biases = Table(data.n_items, 1, deviation=0.01)
        self.near, self.apart, self.heed = (nn.Parameter(torch.ones(dim)) for _ in range(3))
        self.of_user, self.of_item = nn.Linear(dim, dim), nn.Linear(dim, dim, bias=False)
        nn.init.eye_(self.of_item.weight)

    def queries(self, batch: Batch) -> Tensor:
        """The user's own square is left out: it is the same for every item."""
        users = self.near.square() * super().queries(batch)
        return nn.functional.pad(users, (0, 1), value=1)

    def keys(self) -> Tensor:
        squares = self.items.weight.square() @ self.near.square() / 2
        return torch.cat([self.items.weight, -squares[:, None] - self.biases.weight], dim=1)

    def rescore(self, batch: Batch, items: Tensor) -> Tensor:
        user = self.of_user(embedding(batch.users, self.users.weight))[:, None]
        query = nn.functional.leaky_relu(
            user + self.of_item(embedding(items, self.items.weight)), 0.5
        )
        members, present = self.history(batch), batch.given["present"][:, None]
        weights = attention(-distances(query, members, self.heed), present)
        mean = (weights * distances(query, members, self.apart)).sum(-1)
        return -mean / 2
