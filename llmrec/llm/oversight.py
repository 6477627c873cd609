"""How the caller of a method watches its language model's jobs, and where they run."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from llmrec.workers import Workers

#: A job of fewer tokens on a local model is not worth a message.
LONG = 50_000


@dataclass(frozen=True)
class JobProgress:
    """Sent before a job's first batch and after each. Cached answers are no part of a job."""

    model: str
    on_server: bool
    texts: int
    cached: int
    #: The estimate for the whole job, and how much of that is done.
    tokens: int
    tokens_done: int
    batches_done: int
    #: None until this model's speed has been measured, in this job or an earlier one.
    seconds_left: float | None

    @property
    def time_left(self) -> str:
        left = self.seconds_left
        return (
            "time not yet known" if left is None else f"about {timedelta(seconds=round(left))} left"
        )

    def __str__(self) -> str:
        return (
            f"{self.model}: {self.texts:,} texts ({self.cached:,} more are cached), "
            f"about {self.tokens:,} tokens, {self.time_left}."
        )


def announce(job: JobProgress) -> None:
    """Say what a long or paid job will take, and again now and then."""
    if (job.on_server or job.tokens >= LONG) and (
        job.batches_done == 4 or not job.batches_done % 100
    ):
        print(job, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Oversight:
    progress: Callable[[JobProgress], None] = announce
    #: Where a local model's batches run. None is this process.
    workers: Workers | None = None
