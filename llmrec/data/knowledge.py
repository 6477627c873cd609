"""What a knowledge graph says of the items, as indices."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from llmrec.data.dataset import Dataset
from llmrec.errors import IncompatibleError


def item_facts(data: Dataset, most: int) -> NDArray[np.int64]:
    """Rows of items, relations and entities: each triple that has an item at either end.

    An entity is kept if it joins two or more items, and is among the ``most`` that join most.
    Without a table of entities, an item's id is its name in the triples.
    """
    assert data.side.triples is not None
    items = data.item_ids.to_frame("item").with_row_index("index")
    named = data.side.entities
    items = items.with_columns(entity="item") if named is None else items.join(named, on="item")
    triples = data.side.triples.select(pl.col("head", "relation", "tail").cast(pl.String))
    both = pl.concat(
        triples.select("relation", entity=near, other=far, forward=pl.lit(near == "head"))
        for near, far in (("head", "tail"), ("tail", "head"))
    )
    facts = items.select("index", pl.col("entity").cast(pl.String)).join(both, on="entity").unique()
    sizes = facts.group_by("other").agg(size=pl.n_unique("index")).filter(pl.col("size") > 1)
    facts = facts.join(sizes.sort("size", "other", descending=True).head(most), on="other")
    if facts.is_empty():
        raise IncompatibleError(
            f"No triple of {data.name} joins two of its items through an entity. Check that the "
            "triples use the items' ids, or add a table of item and entity (NAME.link)."
        )
    relation, other = pl.struct("relation", "forward").rank("dense"), pl.col("other").rank("dense")
    indices = facts.select("index", relation - 1, other - 1).cast(pl.Int64)
    return indices.unique().sort(pl.all()).to_numpy().T.copy()
