import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from llmrec.defenses.detection.classic.degree_sad import shares


def test_shares_of_each_band():
    seen = csr_array([[1, 1, 1], [1, 1, 0], [1, 0, 0]])
    assert shares(2, 2, seen) == pytest.approx(np.array([[2 / 3, 1 / 3], [0.5, 0.5], [0, 1]]))


@pytest.mark.parametrize("variant", ["degree", "pop"])
def test_it_catches_uniform_fillers_and_reads_no_rating(planted, detect, variant):
    data, method = planted.data, f"degree-sad:variant={variant}"
    assert detect(method).flagged[planted.is_fake].mean() > 0.7
    known = np.where(np.arange(data.n_users) % 2, 2.0 * planted.is_fake - 1, 0)
    other = data.with_events(data.events.with_columns(pl.col("rating").reverse()))
    assert np.array_equal(detect(method, other, known).scores, detect(method, data, known).scores)
