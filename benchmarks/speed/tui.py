"""How soon `llmrec tui` draws and answers keys, in a pseudo-terminal of 160 by 50.

A key's time runs until the text that it must bring appears in the terminal's output.
"""

import argparse
import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import llmrec

SUSPECTS = 100_000
DOWN = "\x1b[B"


class Terminal:
    def __init__(self, folder: str) -> None:
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self._process = subprocess.Popen(
            [sys.executable, "-m", "llmrec", "tui"], cwd=folder, **ends
        )

    def answer(self, keys: str, text: str) -> float:
        while keys and select.select([self._ours], [], [], 0.05)[0]:
            os.read(self._ours, 1 << 16)
        started, seen = time.perf_counter(), b""
        os.write(self._ours, keys.encode())
        while text.encode() not in seen:
            assert select.select([self._ours], [], [], 30)[0], f"never saw {text}"
            seen = seen[-100:] + os.read(self._ours, 1 << 16)
        return time.perf_counter() - started

    def quit(self) -> None:
        self.answer("\x11", "\x1b[?1049l")
        self._process.wait()


def show(title: str, seconds: list[float]) -> None:
    median, high, most = 1000 * np.quantile(seconds, [0.5, 0.95, 1])
    print(f"{title}: median {median:.0f} ms, 95% {high:.0f} ms, most {most:.0f} ms", flush=True)


def run(_: argparse.Namespace) -> None:
    with TemporaryDirectory() as folder:
        draws = []
        for _ in range(5):
            draws.append((terminal := Terminal(folder)).answer("", "Run the demonstration"))
            terminal.quit()
        show("First screen", draws)

        (terminal := Terminal(folder)).answer("", "Run the demonstration")
        terminal.answer("\r", "By epoch")
        terminal.answer("s", "State▲")
        keys = [terminal.answer("S", f"State{'▼▲'[n % 2]}") for n in range(100)]
        show("Reversing the cells during training", keys)
        terminal.quit()

    with TemporaryDirectory() as folder:
        rng, log = np.random.default_rng(0), Path(folder) / "log.parquet"
        items = (5000 * rng.random(8 * SUSPECTS) ** 2).astype(int)
        pl.DataFrame({"user": np.arange(SUSPECTS).repeat(8), "item": items}).write_parquet(log)
        llmrec.detect(log, out=Path(folder) / "audit")
        (terminal := Terminal(folder)).answer("", "Run the demonstration")
        for key, text in (("7", "Folder"), ("\r", "flagged"), ("2", "(1 of 100,000)")):
            terminal.answer(key, text)
        time.sleep(2)
        show("Next suspect", [terminal.answer(DOWN, f"({n} of") for n in range(2, 102)])
        show("Marking", [terminal.answer("f", f"({n} of") for n in range(102, 152)])
        ends = [("\x1b[F", "(100,000 of"), ("\x1b[H", "(1 of")] * 20
        show("To either end", [terminal.answer(*each) for each in ends])
        terminal.answer("s", "Account▲")
        show("Sorting", [terminal.answer("S", f"Account{'▼▲'[n % 2]}") for n in range(20)])
        terminal.quit()
