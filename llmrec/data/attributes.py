"""Items' or users' attributes, such as genres, categories and brands, as a matrix."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from llmrec.data.dataset import Dataset

#: Only this many attributes are kept, the commonest.
MOST = 2000


def attributes(
    data: Dataset, side: str = "items"
) -> "tuple[csr_array[np.bool_], NDArray[np.int64]]":
    """Items, or users, by attributes; and the number of the column that each attribute is from.

    An attribute is a value that two or more rows have in one column, the commonest first. Every
    column of the table but the title counts. A cell may list several values, between bars, commas
    or semicolons, and in brackets or quotes.
    """
    own, ids = side.removesuffix("s"), data.item_ids if side == "items" else data.user_ids
    table = dict(data.side).get(side, ids.to_frame(own))
    index = ids.to_frame(own).with_row_index("_index")
    table = index.join(table, on=own).drop(own, "title", strict=False)
    if table.width == 1:
        return csr_array((len(ids), 0), dtype=np.bool_), np.empty(0, np.int64)
    cells = table.cast(dict.fromkeys(table.columns[1:], pl.String)).unpivot(index="_index")
    values = pl.col("value").str.extract_all(r'[^|,;\[\]"]+')
    pairs = cells.with_columns(values).explode("value")
    pairs = pairs.with_columns(pl.col("value").str.strip_chars(" '").str.to_lowercase())
    pairs = pairs.filter(pl.col("value") != "").unique()
    key = ["variable", "value"]
    common = pairs.group_by(key).len().filter(pl.col("len") > 1)
    common = common.sort("len", *key, descending=True).head(MOST).with_row_index("_column")
    rows, columns = pairs.join(common, on=key).select("_index", "_column").to_numpy().T
    found = csr_array((np.ones(len(rows), np.bool_), (rows, columns)), (len(ids), len(common)))
    return found, common["variable"].rank("dense").cast(pl.Int64).to_numpy() - 1
