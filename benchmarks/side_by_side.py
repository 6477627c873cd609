"""What the benchmarks share: data of a known shape, and timing in turns."""

import argparse
import statistics
import time
from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

import llmrec


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", help="default: random ratings in the shape of MovieLens-1M")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    return parser.parse_args()


def ratings(source: str | None) -> llmrec.Dataset:
    """By default 6,040 users, 3,706 items and a million ratings, with long tails on both sides."""
    if source:
        return llmrec.load(source)
    rng = np.random.default_rng(0)
    lengths = np.clip(rng.lognormal(4.6, 1.03, 6040), 20, 2300).astype(int)
    appeal = rng.normal(0, 1.5, 3706)
    items = np.concatenate([np.argsort(-appeal - rng.gumbel(size=3706))[:n] for n in lengths])
    events = {"user": np.repeat(np.arange(6040), lengths), "item": items}
    return llmrec.load(pl.DataFrame(events | {"rating": rng.integers(1, 6, len(items))}))


def race(
    title: str,
    runners: Mapping[str, Callable[[], object]],
    repeats: int,
    work: int = 0,
    warm: bool = True,
) -> None:
    """Run each in turn, and print its median time and its ratio to the first one's."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(repeats + warm):
        for name, runner in runners.items():
            time.sleep(0.2)  # lets the last runner's threads stop spinning
            started = time.perf_counter()
            runner()
            times[name].append(time.perf_counter() - started)
    print(title)
    first = np.array(next(iter(times.values()))[warm:])
    for name, all_seconds in times.items():
        seconds = all_seconds[warm:]
        median, ratios = statistics.median(seconds), seconds / first
        rate = f"{work / median / 1e6:7.2f}M/s" if work else ""
        spread = f"{np.median(ratios):6.2f}x ({ratios.min():.2f} to {ratios.max():.2f})"
        print(f"  {name:<24}{median:9.4f} s{rate}{spread}", flush=True)
