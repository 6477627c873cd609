"""Timing in turns, with peak memory. It needs Linux."""

import ctypes
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import psutil

Runner = Callable[[], object]


def command(*words: object) -> None:
    line = [sys.executable, "-m", "llmrec", *map(str, words)]
    subprocess.run(line, check=True, capture_output=True)


@contextmanager
def watched(every: float) -> Iterator[SimpleNamespace]:
    """Gives the block's ``seconds``, and the most ``bytes`` that it and its processes added."""
    own, done = psutil.Process(), threading.Event()

    def held() -> int:
        total = 0
        for process in (own, *own.children(recursive=True)):
            with suppress(psutil.Error):
                memory = process.memory_info().rss
                total += memory if process is own or process.cmdline() != own.cmdline() else 0
        return total

    def watch() -> None:
        while not done.wait(every):
            found.bytes = max(found.bytes, held() - before)

    before, found, watcher = held(), SimpleNamespace(bytes=0), threading.Thread(target=watch)
    watcher.start()
    started = time.perf_counter()
    try:
        yield found
    finally:
        found.seconds = time.perf_counter() - started
        done.set()
        watcher.join()


def race(title: str, runners: Mapping[str, Runner], repeats: int, work: int = 0) -> None:
    """Print each one's median time, its ratio to the first one's in the same turn, and its memory.

    Memory is watched in a first turn, which is timed only if there are no ``repeats``.
    """
    peaks, times = {}, {name: [] for name in runners}
    for turn in range(repeats + 1):
        for name, runner in runners.items():
            if not turn:
                ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be reused unseen
            time.sleep(0.2)  # lets the last runner's threads stop spinning
            with watched(3600 if turn else 0.002 if repeats else 0.05) as found:
                runner()
            peaks.setdefault(name, found.bytes)
            times[name] += [found.seconds] * (turn > 0 or not repeats)
    print(title)
    first = np.array(next(iter(times.values())))
    for name, seconds in times.items():
        median, ratios = statistics.median(seconds), seconds / first
        rate = f"{work / median / 1e6:7.2f}M/s" if work else ""
        spread = f"{np.median(ratios):7.2f}x ({ratios.min():.2f} to {ratios.max():.2f})"
        print(f"  {name:<24}{median:9.4f} s{rate}{spread}{peaks[name] / 1e6:7.0f} MB", flush=True)


def contest(title: str, runners: Mapping[str, Runner], repeats: int) -> None:
    """A race among those whose results agree."""
    ours, *others = (runner() for runner in runners.values())
    for other in others:
        np.testing.assert_allclose(other, ours, rtol=1e-4, atol=1e-4)
    race(title, runners, repeats)
