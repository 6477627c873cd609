"""Social links, as a matrix."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from llmrec.data.dataset import Dataset


def link_matrix(data: Dataset) -> "csr_array[np.bool_]":
    """Users by the users whom they follow. Links to oneself or to an unknown id are left out."""
    links, shape = data.side.links, (data.n_users, data.n_users)
    if links is None:
        return csr_array(shape, dtype=np.bool_)
    indices = pl.col("user", "other").replace_strict(
        data.user_ids, range(data.n_users), default=None
    )
    ends = links.select(indices).drop_nulls().filter(pl.col("user") != pl.col("other"))
    users, others = ends.cast(pl.Int64).to_numpy().T
    return csr_array((np.ones(len(users), np.bool_), (users, others)), shape)
