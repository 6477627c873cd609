import numpy as np
import polars as pl
from pydantic import Field
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from llmrec.data import Dataset
from llmrec.errors import IncompatibleError
from llmrec.models.base import Seen
from llmrec.registry.declaration import MethodConfig, register
from llmrec.threats.base import Perturbed, Threat

#: The most starting events times all events.
MOST_WORK = 50_000_000_000


def cascades(events: pl.DataFrame) -> pl.DataFrame:
    """``row, reach`` of each event that follows none. ``events`` are in order of time.

    An event leads to its user's next one and to its item's next one.
    """
    events = events.with_row_index("_node")
    steps = (
        events.select("_node", _next=pl.col("_node").shift(-1).over(by)) for by in ("user", "item")
    )
    sources, ends = pl.concat(steps).drop_nulls().to_numpy().astype(np.int32).T
    graph = csr_array((np.ones(len(ends)), (sources, ends)), (len(events), len(events)))
    roots = np.setdiff1d(np.arange(len(events)), ends)
    if len(roots) * len(events) > MOST_WORK:
        raise IncompatibleError(
            f"casper cannot trace {len(roots):,} cascades through {len(events):,} events. "
            "Lower its `window`, or sample the users."
        )
    reach = [len(breadth_first_order(graph, root, return_predecessors=False)) for root in roots]
    return pl.DataFrame({"row": events["row"].gather(roots), "reach": reach})


@register("casper", family="history", fidelity="checked", paper="oh2022rank", needs={"times"})
class Casper(Threat):
    """Deletes the one event from which the longest cascade of later events follows.

    It probes stability and has no target, so read TO, RBO and Jaccard, against the floor that
    retraining alone sets. A user's only event is spared, so that they can still be scored.
    """

    class Config(MethodConfig):
        deletions: int = Field(1, ge=0, description="Events to delete.")
        window: int = Field(50, ge=1, description="Each user's latest events that count.")

    config: Config

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        recent = data.sequences.group_by("user").tail(self.config.window).sort("time", "row")
        spare = data.events.filter(pl.len().over("user") > 1)["row"]
        found = cascades(recent).filter(pl.col("row").is_in(spare.implode()))
        rows = found.sort("reach", descending=True, maintain_order=True)["row"][
            : self.config.deletions
        ]
        return Perturbed.untouched(
            data.with_events(data.events.filter(~pl.col("row").is_in(rows.implode())))
        )
