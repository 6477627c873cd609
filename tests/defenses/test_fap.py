import numpy as np
import pytest
from scipy.sparse import csr_array

from llmrec.defenses.detection.classic.fap import polished, spread, transitions

SEEN = csr_array([[1.0, 1, 0], [0, 1, 0], [0, 1, 0], [1, 0, 0], [0, 0, 1]])


def test_suspicion_follows_paths_and_prefers_the_quieter_item():
    scores = spread(SEEN, np.arange(5) == 0, 10)
    assert scores[3] > scores[1] > scores[4] == 0
    assert transitions(polished(SEEN))[0].toarray()[0] == pytest.approx([0.6, 0.4, 0])
