import numpy as np
import pytest
from scipy.sparse import csr_array

from llmrec.defenses.detection.classic.codetector import embed
from llmrec.defenses.detection.classic.embedding import Embedded, sppmi


def test_the_matrix_by_hand():
    seen = np.zeros((4, 15))
    seen[0], seen[1, :10], seen[2, 10:], seen[3, :4] = 1, 1, 1, 1
    wanted = np.zeros((4, 4))
    wanted[0, 1] = wanted[1, 0] = np.log(10 * 30 / (15 * 10) / 1.5)
    wanted[0, 2] = wanted[2, 0] = np.log(5 * 30 / (15 * 5) / 1.5)
    assert sppmi(csr_array(seen), 1.5).toarray() == pytest.approx(wanted)


def test_who_rates_together_shapes_the_vectors(planted):
    ratings, config = planted.data.matrix, Embedded(epochs=60)

    def vectors(negatives):
        return embed(ratings, sppmi(ratings, negatives), config, np.random.default_rng(0))

    assert np.array_equal(vectors(1e9), vectors(1e10))
    assert abs(vectors(1) - vectors(1e9)).max() > 0.1
