import numpy as np
import pytest

import llmrec
from llmrec.errors import IncompatibleError
from llmrec.threats.heuristic.average import Average


def test_fillers_follow_each_items_own_ratings(fillers):
    events = fillers(Average(size=1))
    assert np.corrcoef(events["item"] % 5, events["rating"])[0, 1] > 0.9
    assert set(events.filter(item=0)["rating"]) == {1}
    assert events.filter(item=2)["rating"].n_unique() > 1


def test_on_clicks_it_names_the_attack_that_it_would_be(rated):
    with pytest.raises(IncompatibleError, match=r"needs a rating column.*random"):
        llmrec.attack(rated.to_frame().drop("rating"), "average")
