import numpy as np
import pytest

from llmrec.defenses.purification import correction
from llmrec.defenses.purification.correction import predict
from llmrec.defenses.purification.pv import PreferenceClasses
from llmrec.errors import IncompatibleError
from llmrec.models.base import Context


def test_a_weak_rating_of_a_strong_item_by_a_strong_user_is_corrected(dense):
    ratings = np.tile([5.0, 5, 4, 5, 3, 0], (6, 1))
    ratings[:, 5] = [1, 1, 3, 3, 5, 5]  # a variable item
    ratings[0, 0] = 1
    data, context = dense(ratings), Context(0, None)
    edited = PreferenceClasses().edit_data(data, context)
    changed = edited.matrix.toarray() != ratings
    assert np.argwhere(changed).tolist() == [[0, 0]]
    assert edited.matrix[0, 0] > 4
    assert len(edited) == len(data)
    assert context.findings.doubts[0].filter("flagged").select("user", "item").rows() == [(0, 0)]


def test_a_prediction_follows_like_users_and_hardly_the_hidden_rating(dense, monkeypatch):
    tastes = np.array([[5.0, 1, 5, 1, 5, 1, 5, 1], [1, 5, 1, 5, 1, 5, 1, 5]]).repeat(4, axis=0)
    for hidden in (1, 5):
        tastes[0, 0] = hidden
        assert predict(dense(tastes), np.array([0]), 60) == pytest.approx(19 / 7 + 2, abs=0.01)
    monkeypatch.setattr(correction, "MOST", 7)
    with pytest.raises(IncompatibleError, match="--sample-users"):
        predict(dense(tastes), np.array([0]), 60)
