import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from llmrec import core
from llmrec.defenses.detection.classic.cb_mds import scaling, similarities

RNG = np.random.default_rng(0)


def test_scaling_gives_back_a_plane():
    distances = pdist(RNG.normal(size=(30, 2)))
    assert pdist(scaling(squareform(distances), 5, RNG)) == pytest.approx(distances, abs=1e-4)


def test_similarities_are_those_of_the_core(shop):
    found = similarities(shop.matrix)
    np.fill_diagonal(found, -1)
    wanted = core.degsim(shop.matrix, neighbors=1, min_overlap=2, full_overlap=50)
    assert found.max(axis=1) == pytest.approx(wanted, abs=1e-5)


def test_a_group_is_flagged_and_a_lone_eccentric_is_not(dense, detect):
    ratings = RNG.integers(2, 5, (120, 60))
    ratings[:10], ratings[10] = RNG.choice([1, 5], 60), RNG.choice([1, 5], 60)
    assert np.flatnonzero(detect("cb-mds", dense(ratings)).flagged).tolist() == list(range(10))
