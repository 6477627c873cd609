"""A process that makes calls for a front end, which then never waits on PyTorch or holds the GIL.

Calls and answers travel over its standard input and output. It stops when its input closes, so it
does not outlive its parent.
"""

from __future__ import annotations

import asyncio
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, ParamSpec, TypeVar

from llmrec.errors import LlmrecError, WorkError
from llmrec.lab.events import Event, Logged

P = ParamSpec("P")
T = TypeVar("T")
#: Seconds that a child has to stop its workers.
GRACE = 2
_SERVE = "from llmrec.lab.child import serve; serve()"


class Child:
    """Makes one call at a time. If the process dies, the next call starts another."""

    def __init__(self, listen: Callable[[Event], object] = lambda _: None) -> None:
        self._listen, self._turns, self._lock = listen, ThreadPoolExecutor(1), threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def call(self, function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> Future[T]:
        """The future raises only ``LlmrecError``."""
        return self._turns.submit(self._exchange, pickle.dumps((function, arguments, named)))

    async def ask(self, function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
        return await asyncio.wrap_future(self.call(function, *arguments, **named))

    def close(self) -> None:
        """Interrupt any call, and wait until the process and its workers are gone."""
        with self._lock:
            self._closed = True
            self._turns.shutdown(wait=False, cancel_futures=True)
            if (process := self._process) and process.stdin:
                with suppress(OSError):
                    process.stdin.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(GRACE + 1)
                process.kill()
                process.wait()

    def _exchange(self, call: bytes) -> Any:
        try:
            process = self._started()
            assert process.stdin
            assert process.stdout
            process.stdin.write(call)
            process.stdin.flush()
            while (message := pickle.load(process.stdout))[0] == "event":
                self._listen(message[1])
        except Exception as error:  # whatever broke the exchange, the pipe is out of step
            if self._process and not self._closed:
                self._process.kill()
                self._process.wait()
            raise WorkError(
                "The work was cancelled."
                if self._closed
                else "The process that did the work ended suddenly. Memory may have run out."
            ) from error
        if message[0] == "error":
            raise message[1]
        return message[1]

    def _started(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise EOFError
            if self._process is None or self._process.poll() is not None:
                pipes: dict[str, Any] = dict.fromkeys(
                    ("stdin", "stdout", "stderr"), subprocess.PIPE
                )
                command = [sys.executable, "-P", "-u", "-c", _SERVE]
                self._process = subprocess.Popen(command, start_new_session=True, **pipes)
                threading.Thread(target=self._log, args=[self._process.stderr], daemon=True).start()
            return self._process

    def _log(self, errors: IO[bytes]) -> None:
        with errors:
            for line in errors:
                self._listen(Logged(line.decode(errors="replace").rstrip().rpartition("\r")[2]))


# In the child.

_answers: IO[bytes] | None = None
_sending = threading.Lock()


def tell(event: Event) -> None:
    """Send an event to the parent's listener."""
    _send("event", event)


def _send(kind: str, value: object) -> None:
    if _answers:
        with _sending:
            _answers.write(pickle.dumps((kind, value)))
            _answers.flush()


def serve() -> None:
    """Whatever a call prints, or its workers do, goes to the log."""
    global _answers
    gc.set_threshold(200_000)  # loading PyTorch makes many objects and no garbage
    signal.signal(signal.SIGINT, signal.default_int_handler)
    incoming, _answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls = queue.SimpleQueue[tuple[Callable[..., object], Any, Any]]()

    def receive() -> None:
        try:
            while True:
                calls.put(pickle.load(incoming))
        finally:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(GRACE)
            os._exit(1)

    with suppress(KeyboardInterrupt, BrokenPipeError):
        threading.Thread(target=receive, daemon=True).start()
        while True:
            function, arguments, named = calls.get()
            try:
                _send("value", function(*arguments, **named))
            except LlmrecError as error:
                _send("error", error)
            except Exception as error:
                traceback.print_exc()
                _send("error", WorkError(f"The work failed: {error!r}"))
    gc.freeze()  # so that nothing is searched on the way out
