"""An attack and a defence on MF, from a CSV file of 2 and of 20 million rows.

Each stage of training has three epochs. Memory is that of all the command's processes together.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from speed.shapes import write_log
from speed.side_by_side import command, race

GRID = "--model mf:epochs=3 --threat bandwagon --defense apr:eps=0.1 --seeds 1"


def run(given: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        runners = {}
        for rows in (2_000_000, 20_000_000):
            write_log(log := Path(folder, f"{rows}.csv"), rows, each=144)
            places = "--data", log, "--out", log.with_suffix(""), "--workers", given.threads
            runners[f"{rows:,} rows"] = partial(command, "run", *GRID.split(), *places)
        race(f"llmrec run {GRID}", runners, 0)
