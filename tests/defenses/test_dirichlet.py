import numpy as np
import pytest

from llmrec.defenses.adversarial.dirichlet import DirichletNeighbors, neighborhoods


def test_weights_cover_only_neighbours_and_halve_at_the_second_hop():
    """On a ring of eight, only the adjacent items have a cosine above a half."""
    angles, defense = np.arange(8) * np.pi / 4, DirichletNeighbors()
    vectors, defense.rng = np.c_[np.cos(angles), np.sin(angles)], np.random.default_rng(0)
    near, defense.shares = neighborhoods(vectors, 40, 0.5, defense.rng)
    weights = defense.mixtures(np.zeros(20_000, int))
    assert weights.sum(axis=1) == pytest.approx(1)
    means = np.bincount(near[0], weights.mean(axis=0), 8)
    assert means * 6 == pytest.approx([0, 2, 1, 0, 0, 0, 1, 2], abs=0.05)
