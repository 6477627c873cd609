"""Separate random streams from one seed."""

import zlib

import numpy as np


def stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator that depends on the seed and the purpose, and on nothing drawn elsewhere."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def derive(seed: int, purpose: str) -> int:
    return draw_seed(stream(seed, purpose))


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))
