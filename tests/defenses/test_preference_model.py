from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from llmrec.data import SideData
from llmrec.defenses.purification.preference_model import PreferenceModel


@pytest.mark.parametrize(
    ("last", "revised"), [(["western", "musical"], [4, 1]), (["musical", "western"], [1, 4])]
)
def test_only_the_low_rating_of_a_favourite_genre_is_set_to_the_experts(last, revised, dense):
    ratings = np.array([[5.0] * 9 + [1, 1], [4] * 11, [0] * 9 + [2, 2]])
    data = dense(ratings)
    items = pl.DataFrame({"item": data.item_ids, "genre": ["western"] * 9 + last})
    found = PreferenceModel().revise(replace(data, side=SideData(items=items)))
    assert found.tolist() == [5] * 9 + revised + [4] * 11 + [2, 2]
