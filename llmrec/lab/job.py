"""A request that is being carried out in a process of its own."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import llmrec
from llmrec.experiments.observing import Checkup, Observer
from llmrec.lab.child import Child, tell
from llmrec.lab.events import Cells, Event, Logged, Status
from llmrec.lab.requests import Audit, Experiment, Request
from llmrec.lab.workspace import save_request

if TYPE_CHECKING:
    from llmrec.experiments.engine import Progress
    from llmrec.llm.oversight import JobProgress

#: Seconds between looks at the workers' checkups.
PULSE = 0.2


class Job:
    """Starting the same request again carries on from what is stored."""

    def __init__(
        self, request: Request, out: Path, listen: Callable[[Event], object] = lambda _: None
    ) -> None:
        self.request, self.out, self._listen = request, out, listen
        self.status, self.cancelled, self.started = (
            Status("Reading the data"),
            False,
            time.monotonic(),
        )
        self._child = Child(self._hear)
        #: Raises ``LlmrecError`` if the work failed or was cancelled.
        self.ended = self._child.call(carry_out, request, out)
        self.ended.add_done_callback(lambda _: threading.Thread(target=self._child.close).start())

    def cancel(self) -> None:
        """Wait until its processes are gone."""
        self.cancelled = self.cancelled or not self.ended.done()
        self._child.close()

    def _hear(self, event: Event) -> None:
        if isinstance(event, Status):
            self.status = event
        self._listen(event)


def carry_out(request: Request, out: Path) -> None:
    """In the job's process."""
    save_request(request, out)
    work = partial(getattr(llmrec, request.verb), **request.arguments, out=out)
    if isinstance(request, Experiment):
        with _relay() as observe:
            work(progress=_Grid(), observe=observe)
    elif isinstance(request, Audit):
        tell(Status("Reading the log and scoring its accounts"))
        work(progress=_language_model)
    else:
        work(progress=_in_words)


def _in_words(text: str) -> None:
    tell(Status(text))
    tell(Logged(text))


def _language_model(job: JobProgress) -> None:
    tell(Status(str(job), job.tokens_done, job.tokens, job.seconds_left))


class _Grid:
    """From the engine's progress to each cell's state, and the time left."""

    def __init__(self) -> None:
        self._cells: dict[tuple[Any, ...], dict[str, Any]] = {}
        self._ends: list[float] = []

    def __call__(self, state: Progress) -> None:
        from llmrec.experiments.row import LABELS

        def name(row: dict[str, Any]) -> tuple[Any, ...]:
            return tuple(row[key] for key in (*LABELS, "seed"))

        now = time.monotonic()
        if state.planned:
            self._cells = {name(row): row for row in state.planned}
        for row in state.ended:
            status = "done" if row["status"] == "ok" else row["status"]
            self._cells[name(row)] |= {"status": status, "message": row.get("message")}
            cell = "{model}, threat {threat}, defence {defense}, seed {seed}".format(**row)
            tell(Logged(f"{status}: {cell}. {row.get('message') or ''}"))
        active = set(map(name, state.active))
        tell(
            Cells([r | {"status": "running"} if n in active else r for n, r in self._cells.items()])
        )
        self._ends += [now] * (state.jobs_done - len(self._ends))
        left = None
        if len(self._ends) >= 4:  # the first jobs also wait for the workers to start
            left = (now - self._ends[1]) / (len(self._ends) - 2) * (state.jobs - state.jobs_done)
        tell(Status("; ".join(state.running), state.jobs_done, state.jobs, left))


@contextmanager
def _relay() -> Iterator[Observer]:
    """Workers append their checkups to a file, and a thread passes them on."""
    with TemporaryDirectory() as folder:
        path, over = Path(folder) / "checkups", threading.Event()
        path.touch()

        def follow() -> None:
            rest, last = b"", False
            with path.open("rb") as file:
                while not last:
                    last = over.wait(PULSE)
                    *lines, rest = (rest + file.read()).split(b"\n")
                    for line in lines:
                        tell(Checkup(*json.loads(line)))

        (thread := threading.Thread(target=follow, daemon=True)).start()
        try:
            yield partial(_append, path)
        finally:
            over.set()
            thread.join()


def _append(path: Path, checkup: Checkup) -> None:
    with path.open("a") as file:
        file.write(f"{json.dumps(checkup)}\n")
