import heapq

import numpy as np
from scipy import sparse

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.base import (
    Classic,
    like,
)
from llmrec.models.base import Context, Floats, Indices, Seen
from llmrec.registry.declaration import register


def peel(edges: Seen) -> tuple[Indices, Floats]:
    """The users and then the items are numbered together, and the lightest is removed each time.

    It gives their order, and the weight per node just before each went.
    """
    graph = sparse.block_array([[None, edges], [edges.T, None]], format="csr")
    degrees: Floats = graph.sum(axis=1)
    gone = np.zeros(len(degrees), np.bool_)
    heap, total = sorted(zip(degrees.tolist(), range(len(gone)), strict=True)), edges.sum()
    order, densities = list[int](), list[float]()
    while len(order) < len(gone):
        degree, node = heapq.heappop(heap)
        if gone[node]:
            continue
        densities.append(total / (len(gone) - len(order)))
        order.append(node)
        gone[node], total = True, total - degree
        own = slice(graph.indptr[node], graph.indptr[node + 1])
        degrees[others := graph.indices[own]] -= np.asarray(graph.data[own], np.float64)
        others = others[~gone[others]]
        for entry in zip(degrees[others].tolist(), others.tolist(), strict=True):
            heapq.heappush(heap, entry)
    return np.array(order), np.array(densities)


def discounted(seen: Seen) -> Seen:
    """An edge counts less as its item is more popular, so camouflage gains nothing."""
    return like(seen, 1 / np.log(np.bincount(seen.indices)[seen.indices] + 5))


@register("fraudar", family="detection", fidelity="checked", paper="hooi2016fraudar")
class Fraudar(Classic):
    """Flags the users of the densest block of the graph, with edges to popular items discounted.

    It finds a block in any log, and reports that block's density. Users rank by how late they are
    peeled off. It is made for accounts that share many targets, and not one or two.
    """

    def suspect(self, data: Dataset, context: Context) -> Floats:
        order, densities = peel(discounted(data.matrix))
        context.findings.chosen["fraudar.density"] = float(densities.max())
        return np.asarray((order.argsort()[: data.n_users] - densities.argmax() + 0.5) / len(order))
