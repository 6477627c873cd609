"""Working through a matrix that is too large to be dense, a few rows at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from llmrec import core
from llmrec.models.base import Floats, Indices, Seen

ROWS = 32


def blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + ROWS) for start in range(0, count, ROWS))


def best_in_rows(
    scores: Callable[[Indices], Floats], rows: Indices, k: int, exclude: Seen
) -> tuple[Indices, Floats]:
    """``core.top_k`` for scores that are not dot products: ``scores`` gives a block of ``rows``.

    A block is the product of the identity and itself, exactly. So the core ranks it, with the same
    masks, ties and padding as for every other model.
    """
    ids, values = np.empty((len(rows), k), np.int64), np.empty((len(rows), k), np.float32)
    for part in blocks(len(rows)):
        block = scores(rows[part])
        identity = np.eye(len(block), dtype=block.dtype)
        ids[part], values[part] = core.top_k(identity, block.T, k, exclude=exclude[part])
    return ids, values
