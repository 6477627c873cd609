"""The device and the threads that a fit runs on."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from llmrec import core
from llmrec.errors import SpecError


def pick_device(name: str) -> str:
    """``auto`` is a CUDA GPU if there is one, and else the CPU."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return "cpu"
    name = "cuda" if name in ("auto", "gpu") else name
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in gpus and not (gpus and name == "cuda"):
        raise SpecError(
            f"There is no device {name!r} here. Choose from: {', '.join(['cpu', *gpus])}."
        )
    return name


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed PyTorch's generator, and give the caller's state back afterwards."""
    with torch.random.fork_rng(devices=[] if device == "cpu" else [device]):
        torch.manual_seed(seed)
        yield


@contextmanager
def pinned(threads: int) -> Iterator[None]:
    """Hold PyTorch, the BLAS, OpenMP and the core to so many threads. Sums depend on it."""
    with torch_threads(threads), threadpool_limits(threads), core.limits(threads):
        yield


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
