import numpy as np
import pytest
from scipy.sparse import csr_array

from llmrec.models.solved import positives
from llmrec.models.solved.neighbors import nearest


@pytest.mark.parametrize(("k", "shrink"), [(1, 0), (7, 10), (10**9, 0)])
def test_it_keeps_the_largest_similarities_of_a_dense_twin(idle, k, shrink):
    profiles = positives(idle).toarray().astype(float)
    norms = np.linalg.norm(profiles, axis=1)
    twin = profiles @ profiles.T / (np.outer(norms, norms) + shrink).clip(1e-9)
    np.fill_diagonal(twin, 0)
    state = nearest(positives(idle), k, shrink)
    found = csr_array((state["weights"], state["ids"], state["starts"]), twin.shape).toarray()
    np.testing.assert_allclose(found[found > 0], twin[found > 0], rtol=1e-5)
    np.testing.assert_allclose(np.sort(found)[:, -k:], np.sort(twin)[:, -k:], rtol=1e-5)
    assert np.array_equal(np.diff(state["starts"]), (twin > 0).sum(axis=1).clip(max=k))
