"""Items' attributes, such as genres, categories and brands, as a matrix."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from llmrec.data.dataset import Dataset

#: Only this many attributes are kept, the commonest.
MOST = 2000


def item_attributes(data: Dataset) -> "csr_array[np.bool_]":
    """Items by attributes. An attribute is a value that two or more items have in one column.

    Every column of the items table but the title counts. A cell may list several values, between
    bars, commas or semicolons, and in brackets or quotes.
    """
    assert data.side.items is not None
    index = data.item_ids.to_frame("item").with_row_index("_index")
    table = index.join(data.side.items, on="item").drop("item", "title", strict=False)
    cells = table.cast(dict.fromkeys(table.columns[1:], pl.String)).unpivot(index="_index")
    values = pl.col("value").str.extract_all(r'[^|,;\[\]"]+')
    pairs = cells.with_columns(values).explode("value")
    pairs = pairs.with_columns(pl.col("value").str.strip_chars(" '").str.to_lowercase())
    pairs = pairs.filter(pl.col("value") != "").unique()
    key = ["variable", "value"]
    common = pairs.group_by(key).len().filter(pl.col("len") > 1)
    common = common.sort("len", *key, descending=True).head(MOST).with_row_index("_column")
    rows, columns = pairs.join(common, on=key).select("_index", "_column").to_numpy().T
    return csr_array((np.ones(len(rows), np.bool_), (rows, columns)), (data.n_items, len(common)))
