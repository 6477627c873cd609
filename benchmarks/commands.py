"""Whole commands: start-up, the demonstration, a grid on one worker and on two, and its rerun."""

import subprocess
import sys
import tempfile
from collections.abc import Callable

from side_by_side import arguments, race

GRID = ("--threat", "bandwagon", "--threat", "misclick", "--defense", "apr", "--seeds", "4")


def llmrec(*words: str) -> None:
    subprocess.run([sys.executable, "-m", "llmrec", *words], check=True, capture_output=True)


def afresh(*words: str) -> Callable[[], None]:
    def run() -> None:
        with tempfile.TemporaryDirectory() as out:
            llmrec("run", *words, "--out", out)

    return run


def main() -> None:
    given = arguments(__doc__)
    grid = (*GRID, "--data", given.data or "synthetic")
    race("Start-up", {word: lambda w=word: llmrec(w) for word in ("--help", "methods")}, 10)
    race("The demonstration", {"run": afresh()}, given.repeats, warm=False)
    workers = {f"{n} at a time": afresh(*grid, "--workers", n) for n in "21"}
    race("A grid of 24 cells", workers, given.repeats, warm=False)
    with tempfile.TemporaryDirectory() as out:
        race("The same grid, finished", {"rerun": lambda: llmrec("run", *grid, "--out", out)}, 5)


if __name__ == "__main__":
    main()
