"""Separate random streams from one seed."""

import zlib

import numpy as np

from llmrec.errors import SpecError


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise SpecError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")


def stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator that depends on the seed and the purpose, and on nothing drawn elsewhere."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def derive(seed: int, purpose: str) -> int:
    return draw_seed(stream(seed, purpose))


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))
