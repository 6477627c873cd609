from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array, eye_array
from torch import Tensor, nn

from llmrec.data import Dataset
from llmrec.data.attributes import attributes
from llmrec.data.links import link_matrix
from llmrec.errors import IncompatibleError
from llmrec.models.base import Seen
from llmrec.models.graph import Edges
from llmrec.models.mf import MatrixFactorization
from llmrec.models.network import Batch
from llmrec.models.pairwise import PairwisePass
from llmrec.models.solved.neighbors import nearest
from llmrec.models.tables import Table
from llmrec.registry.declaration import Search, register


class View(nn.Module):
    """One meta-path: a node is its own vector, and attention over those that share most with it."""

    def __init__(self, profiles: Seen, neighbors: int, dim: int) -> None:
        super().__init__()
        self.profiles, count = profiles.astype(np.float32), profiles.shape[0]
        near = nearest(self.profiles, neighbors, 0)
        targets = np.repeat(np.arange(count), np.diff(near["starts"]))
        self.edges = Edges(
            torch.from_numpy(targets), torch.from_numpy(near["ids"]).long(), (count, count)
        )
        self.table = Table(count, dim, deviation=0.01)

    def forward(self) -> Tensor:
        own = self.table.weight
        return own + self.edges.spread(own, self.edges.softmax(self.edges.dots(own, own)))


@register("multi-view", family="knowledge", fidelity="reconstructed", paper="zheng2021multi")
class MultiView(MatrixFactorization):
    """Describes users and items by the mean of several views, one for each kind of neighbour.

    Neighbours share items or users, attributes, or social links, as far as the data has them. So a
    user with no events is served from those who are like them. The loss is BPR.
    """

    offers = MatrixFactorization.offers - {"triple-vectors"} | {"views"}

    class Config(MatrixFactorization.Config):
        steps: ClassVar[int] = 8

        neighbors: int = Field(10, ge=1, le=200, description="Neighbours of a node in each view.")
        patience: int = Field(20, ge=1, description="Epochs without a better validation score.")
        lr: Annotated[float, Search(2e-3, 3e-2)] = Field(
            0.01, gt=0, le=10, description="Adam's learning rate."
        )

    config: Config
    #: The views that are left out in training. A side keeps at least one.
    dropped: frozenset[str] = frozenset()

    def check(self, data: Dataset) -> None:
        if not data.offers & {"attributes", "user-attributes", "links"}:
            raise IncompatibleError(
                f"multi-view needs attributes or social links, which {data.name} lacks. Give "
                "--items FILE, with a column such as genres or brand."
            )

    def build(self, data: Dataset) -> None:
        self.check(data)
        links = link_matrix(data)
        profiles = {
            "users by events": data.seen,
            "users by attributes": attributes(data, "users")[0],
            "users by links": csr_array(links + eye_array(data.n_users, dtype=bool))
            if links.nnz
            else links,
            "items by events": csr_array(data.seen.T),
            "items by attributes": attributes(data, "items")[0],
        }
        found = {name: each for name, each in profiles.items() if each.nnz}
        self.views = nn.ModuleDict(
            {
                name: View(each, self.config.neighbors, self.config.dim)
                for name, each in found.items()
            }
        )
        described = sum(np.diff(each.indptr) for name, each in found.items() if "users" in name)
        self.register_buffer("known", torch.from_numpy(np.asarray(described) > 0))

    def outputs(self) -> tuple[Tensor, Tensor]:
        kept = [name for name in self.views if not (self.training and name in self.dropped)]
        users, items = (
            torch.stack([self.views[name]() for name in kept if name.startswith(side)]).mean(dim=0)
            for side in ("users", "items")
        )
        return users, items

    def forward(self, batch: Batch) -> PairwisePass:
        return PairwisePass(*self.outputs(), batch, self.config.l2, self.native)
