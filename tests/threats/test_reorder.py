import numpy as np
import pytest

from llmrec.threats.noise.reorder import Reorder


@pytest.mark.parametrize("name", ["shop", "tours"])
def test_neighbours_change_places_and_nothing_else_changes(name, request):
    data = request.getfixturevalue(name)
    made = Reorder(rate=0.3).perturb(data, 0)
    old, new = data.sequences["item"].to_numpy(), made.data.sequences["item"].to_numpy()
    moved = np.flatnonzero(old != new).reshape(-1, 2)
    assert moved.size == made.planted.sum() == pytest.approx(0.3 * len(data), abs=1)
    assert (np.diff(moved) == 1).all()
    np.testing.assert_array_equal(old[moved], new[moved[:, ::-1]])
    assert (made.data.matrix != data.matrix).nnz == 0
