"""Loading a CSV file with text ids, against a bare Polars read.

The bare read checks nothing: it parses the file and casts the two id columns to categories. Each
runs in a fresh process, whose start is timed too.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from speed.shapes import write_log
from speed.side_by_side import race

READERS = {
    "llmrec": "import llmrec; llmrec.load({path!r})",
    "Polars": "import polars as pl; ids = pl.col('user_id', 'item_id').cast(pl.Categorical); "
    "pl.read_csv({path!r}).with_columns(ids.to_physical())",
}


def run(given: argparse.Namespace) -> None:
    for rows in (2_000_000, 20_000_000):
        with tempfile.TemporaryDirectory() as folder:
            write_log(path := Path(folder, "events.csv"), rows)
            runners = {
                name: partial(
                    subprocess.check_call, [sys.executable, "-c", code.format(path=str(path))]
                )
                for name, code in READERS.items()
            }
            race(f"{rows:,} rows", runners, min(given.repeats, 1))
