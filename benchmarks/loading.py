"""Time and peak memory of loading a CSV with text ids, against a bare Polars read.

    python benchmarks/loading.py [--rows 2000000 20000000] [--repeats 3] [--times iso]

Each measurement runs in a fresh process, and imports are not timed. The bare read checks nothing:
it parses the file and casts the two id columns to categories. Needs Linux or macOS.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from llmrec.data.load import load

BATCH = 1_000_000


def generate(path: Path, rows: int, times: str) -> None:
    """Twenty events a user, and items with a long tail."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, BATCH):
            size = min(BATCH, rows - start)
            events = pl.DataFrame(
                {
                    "user_id": rng.integers(rows // 20, size=size),
                    "item_id": (rng.random(size) ** 3 * (rows // 100)).astype(np.int64),
                    "rating": rng.integers(2, 11, size) / 2,
                    "timestamp": rng.integers(1_500_000_000, 1_700_000_000, size),
                }
            ).with_columns(
                user_id=pl.format("customer-{}", pl.col("user_id").cast(pl.String).str.zfill(8)),
                item_id=pl.format("B{}", pl.col("item_id").cast(pl.String).str.zfill(9)),
            )
            if times == "iso":
                events = events.with_columns(pl.from_epoch("timestamp"))
            events.write_csv(file, include_header=not start, datetime_format="%Y-%m-%dT%H:%M:%SZ")


def bare(path: Path) -> pl.DataFrame:
    frame = pl.read_csv(path, try_parse_dates=True)
    return frame.with_columns(pl.col("user_id", "item_id").cast(pl.Categorical).to_physical())


def measure(reader: str, path: Path) -> dict[str, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    rows = len(bare(path) if reader == "polars" else load(path))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    unit = 1 if sys.platform == "darwin" else 1024
    return {"rows": rows, "seconds": wall, "cpu": cpu, "gb": peak * unit / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--repeats", type=int, default=3, help="the median run is shown")
    parser.add_argument("--times", choices=["unix", "iso"], default="unix")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(measure(arguments.child[0], Path(arguments.child[1]))))
        return
    print("| Rows | Reader | Seconds | CPU seconds | Peak GB |\n|---|---|---|---|---|")
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "events.csv")
            generate(path, rows, arguments.times)
            for reader in ("polars", "llmrec"):
                command = [sys.executable, __file__, "--child", reader, str(path)]
                runs = [
                    json.loads(subprocess.check_output(command)) for _ in range(arguments.repeats)
                ]
                run = sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]
                figures = " | ".join(f"{run[key]:.2f}" for key in ("seconds", "cpu", "gb"))
                print(f"| {run['rows']:,} | {reader} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
