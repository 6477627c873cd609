"""Where jobs run: in this process or its threads, in local processes, or on a Ray cluster."""

from __future__ import annotations

import gc
import logging
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from loky import ProcessPoolExecutor, cpu_count, process_executor

from llmrec.errors import MissingExtraError, SpecError

#: A job whose worker dies is tried this many times in all.
ATTEMPTS = 3
Tag = TypeVar("Tag")


class Workers(Protocol):
    @property
    def capacity(self) -> int:
        """How many jobs can run at once."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """The future raises only if the worker was lost."""

    def close(self) -> None:
        """Stop at once, and leave no process behind."""


class Lost(NamedTuple):
    """The result of a job whose worker died in every attempt."""

    error: BaseException

    def __str__(self) -> str:
        cause = f"Its worker was lost {ATTEMPTS} times ({type(self.error).__name__})."
        return f"{cause} If memory ran out, use fewer workers."


class Running(Generic[Tag]):
    """The jobs that workers have in hand, each with a tag. One whose worker dies starts again."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._jobs: dict[Future[Any], tuple[Tag, tuple[Any, ...], int]] = {}

    @property
    def tags(self) -> list[Tag]:
        return [tag for tag, _, _ in self._jobs.values()]

    @property
    def has_room(self) -> bool:
        return len(self._jobs) < self._workers.capacity

    def start(self, tag: Tag, *call: Any) -> None:
        """``call`` is a function and its arguments."""
        self._jobs[self._workers.submit(*call)] = tag, call, 1

    def ended(self, deadline: float = math.inf) -> Iterator[tuple[Tag, Any]]:
        """Wait until a job ends, and give each that has with its result, or with ``Lost``.

        The wait also ends at the ``deadline``, a time of ``time.monotonic``.
        """
        patience = None if deadline == math.inf else max(0, deadline - time.monotonic())
        for future in wait(self._jobs, patience, FIRST_COMPLETED).done:
            tag, call, attempts = self._jobs.pop(future)
            if (error := future.exception()) is None:
                yield tag, future.result()
            elif attempts < ATTEMPTS:
                self._jobs[self._workers.submit(*call)] = tag, call, attempts + 1
            else:
                yield tag, Lost(error)


def check_count(name: str, count: int | None) -> None:
    """Of workers or of threads."""
    if count is not None and not 1 <= count <= 4096:
        raise SpecError(f"{name} must be at least 1 and at most 4,096, not {count}.")


def local_workers(jobs: int, count: int | None = None) -> Workers:
    """By default, one process for each core."""
    check_count("workers", count)
    count = min(jobs, count or cpu_count())
    return Processes(count) if count > 1 else Inline()


class Inline:
    capacity = 1

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*arguments))
        return future

    def close(self) -> None:
        pass


class Threads:
    """For jobs that mostly wait."""

    def __init__(self, count: int) -> None:
        self.capacity, self._pool = count, ThreadPoolExecutor(count)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._pool.submit(function, *arguments)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


class Processes:
    """Each worker is a pool of its own, so that one's death loses only its own job."""

    def __init__(self, count: int) -> None:
        self.capacity = count
        self._latest: dict[Any, Future[Any] | None] = {}

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        pool = next((pool for pool, job in self._latest.items() if job and job.done()), None)
        if pool and (job := self._latest.pop(pool)) and job.exception():
            pool.shutdown(kill_workers=True)
            pool = None
        pool = pool or ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),))
        self._latest[pool] = None
        future: Future[Any] = pool.submit(function, *arguments)
        self._latest[pool] = future
        return future

    def close(self) -> None:
        for pool in self._latest:
            pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    process_executor._USE_PSUTIL = False  # or loky takes a job's memory for a leak, and restarts
    gc.set_threshold(200_000)  # loading PyTorch makes many objects and no garbage

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Cluster:
    """Data, plug-ins and results all travel through Ray, so its nodes need share no folder."""

    def __init__(self, address: str, most: int | None, threads: int, gpu: bool) -> None:
        try:
            import ray
        except ImportError as error:
            raise MissingExtraError("Running on a cluster", "ray") from error
        self._ray, self._most, self._ours = ray, most, not ray.is_initialized()
        self._each = {"CPU": threads, "GPU": 1} if gpu else {"CPU": threads}
        self._running: dict[Future[Any], Any] = {}
        if self._ours:
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, ValueError) as error:
                raise SpecError(
                    f"No Ray cluster answers at {address!r}: {error} Start one with `ray start`."
                ) from error

    @property
    def capacity(self) -> int:
        """One more than fits, so that a cluster that can grow sees the demand."""
        resources = self._ray.cluster_resources()
        fitting = min(int(resources.get(name, 0) // need) for name, need in self._each.items())
        return self._most or fitting + 1

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        needs = {"num_cpus": self._each["CPU"], "num_gpus": self._each.get("GPU", 0)}
        reference = self._ray.remote(function).options(**needs, max_retries=0).remote(*arguments)
        future: Future[Any] = reference.future()
        self._running = {job: each for job, each in self._running.items() if not job.done()}
        self._running[future] = reference
        return future

    def close(self) -> None:
        for reference in self._running.values():
            self._ray.cancel(reference, force=True)
        if self._ours:
            self._ray.shutdown()
