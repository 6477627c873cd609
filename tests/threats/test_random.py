import numpy as np
import pytest

from llmrec.threats.heuristic.random import Random


def test_fillers_ignore_popularity_and_item_means(rated, fillers):
    events = fillers(Random(size=1))
    assert events["item"].mean() == pytest.approx(48, abs=2)
    assert abs(np.corrcoef(events["item"] % 5, events["rating"])[0, 1]) < 0.05
    assert events["rating"].mean() == pytest.approx(rated.events["rating"].mean(), abs=0.1)
    assert set(events["rating"]) == {1, 2, 3, 4, 5}
