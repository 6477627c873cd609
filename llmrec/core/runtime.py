"""How much of the processor the core may use."""

from collections.abc import Iterator
from contextlib import contextmanager

from llmrec import _core
from llmrec.core._arrays import whole


@contextmanager
def limits(threads: int | None = None, *, simd: bool | None = None) -> Iterator[None]:
    """Within the block, this process's kernels use ``threads`` threads, and vector instructions
    only if ``simd``. The default is every core, or ``RAYON_NUM_THREADS``, and the best available.
    """
    before = _core.configuration()
    count = before[0] if threads is None else whole("threads", threads, 1)
    _core.configure(count, before[1] if simd is None else simd)
    try:
        yield
    finally:
        _core.configure(*before)
