"""Training the parts of a network in turn."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn


@contextmanager
def frozen(part: nn.Module, but: nn.Module | None = None) -> Iterator[None]:
    """For a while, no gradient reaches the parameters of ``part``, except those of ``but``."""
    spared = set(but.parameters()) if but is not None else set()
    held = [each for each in part.parameters() if each.requires_grad and each not in spared]
    for each in held:
        each.requires_grad_(False)
    try:
        yield
    finally:
        for each in held:
            each.requires_grad_(True)
