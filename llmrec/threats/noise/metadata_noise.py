from dataclasses import replace

import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.errors import IncompatibleError
from llmrec.models.base import Seen
from llmrec.registry.declaration import register
from llmrec.seeds import stream
from llmrec.threats.base import Perturbed
from llmrec.threats.noise import Noise


@register("metadata-noise", family="noise")
class MetadataNoise(Noise):
    """Wrong item attributes and knowledge triples.

    An affected attribute gets another item's value, and a triple the tail of another triple with
    its relation. Titles and events are unchanged, so only a method that reads these is affected.
    """

    def check(self, data: Dataset) -> None:
        if not data.offers & {"attributes", "triples"}:
            raise IncompatibleError(
                f"metadata-noise needs item attributes or knowledge triples, which {data.name} "
                "lacks. Give --items FILE, with a column such as genres or brand."
            )

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        self.check(data)
        rng, side = stream(seed, "threat"), data.side
        if (items := side.items) is not None:
            columns = items.drop("item", "title", strict=False)
            alike = np.zeros(len(items), np.int64)
            side = replace(
                side, items=items.with_columns(self._mixed(c, alike, rng) for c in columns)
            )
        if (triples := side.triples) is not None:
            relations = triples["relation"].cast(pl.String).rank("dense").to_numpy()
            side = replace(
                side, triples=triples.with_columns(self._mixed(triples["tail"], relations, rng))
            )
        return Perturbed.untouched(replace(data, side=side))

    def _mixed(self, column: pl.Series, groups: np.ndarray, rng: np.random.Generator) -> pl.Series:
        """Affected cells get the value of a random cell of their group, if possible another."""
        order, sources = np.argsort(groups, kind="stable"), np.arange(len(column))
        rows = self.some(len(column), rng)
        for _ in range(10):
            low, high = (
                np.searchsorted(groups[order], groups[rows], side) for side in ("left", "right")
            )
            sources[rows] = order[rng.integers(low, high)]
            rows = rows[column.gather(rows).eq_missing(column.gather(sources[rows])).to_numpy()]
        return column.gather(sources)
