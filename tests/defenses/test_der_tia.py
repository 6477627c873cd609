import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from llmrec.defenses.detection.classic.der_tia import pool
from llmrec.defenses.detection.classic.targets import analyse, upper_cluster


def test_high_in_one_feature_is_not_enough():
    assert pool(np.array([[0, 0], [1, 1], [9, 0], [0, 9], [9, 8]])).tolist() == [False] * 4 + [True]
    assert not upper_cluster(np.ones(5)).any()


@pytest.mark.parametrize(("fakes", "caught"), [(10, 10), (6, 0)])
def test_only_those_who_share_a_target_are_kept(fakes, caught):
    ratings = np.eye(20, 21) * 5
    ratings[:fakes, 20] = 5
    flagged, targets = analyse(csr_array(ratings), np.arange(20) < fakes + 5, 6)
    assert (np.flatnonzero(flagged).tolist(), targets) == (list(range(caught)), [20][:caught])


def test_a_nuke_is_found_by_reflection(planted, detect):
    data = planted.data
    nuked = data.with_events(data.events.with_columns(rating=6 - pl.col("rating")))
    found = detect("der-tia:direction=nuke", nuked)
    assert np.array_equal(found.scores, detect("der-tia").scores)
    assert found.flagged.any()
