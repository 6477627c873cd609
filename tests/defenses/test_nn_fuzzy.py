import numpy as np
import pytest

from llmrec.defenses.purification import nn_fuzzy


@pytest.mark.parametrize(("odd", "revised"), [(1, 4.385), (4, 4)])
def test_a_rating_moves_by_its_degree_of_noise(odd, revised, dense, monkeypatch):
    monkeypatch.setattr(nn_fuzzy, "predict", lambda data, suspects, _: np.full(len(suspects), 5.0))
    ratings = np.zeros((11, 11))
    ratings[:10, :10], ratings[0, 0], ratings[10, 10] = 5, odd, 1
    found = nn_fuzzy.FuzzyNoise().revise(dense(ratings))
    assert found[0] == pytest.approx(revised, abs=1e-3)
    assert found[1:].tolist() == [5] * 99 + [1]
