import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.models.popularity import Popularity


def test_it_ranks_by_distinct_users_and_skips_what_was_seen():
    events = pl.DataFrame({"user": list("1111123"), "item": list("aaaabbc")})
    data, model = Dataset.from_ids("d", events), Popularity()
    model.fit(data, None)
    assert model.top_k(np.arange(3), 3, data.seen).tolist() == [[2, -1, -1], [0, 2, -1], [1, 0, -1]]
