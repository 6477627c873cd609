"""The data that is timed."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import llmrec


def data_sets(given: argparse.Namespace) -> Iterator[llmrec.Dataset]:
    """Those of --data, or else two in the shapes of MovieLens-100K and MovieLens-1M."""
    if given.data:
        return map(llmrec.load, given.data)
    return (ratings(*shape) for shape in ((943, 1682, 4.2), (6040, 3706, 4.6)))


def ratings(users: int, items: int, log_length: float) -> llmrec.Dataset:
    """Users choose by taste, and both sides have long tails."""
    rng = np.random.default_rng(0)
    lengths = np.clip(rng.lognormal(log_length, 1.03, users), 20, items * 0.6).astype(int)
    appeal, traits = rng.normal(0, 1.5, items), rng.normal(0, 0.4, (items, 12))
    liking = (appeal + traits @ rng.normal(size=12) + rng.gumbel(size=items) for _ in lengths)
    chosen = np.concatenate([np.argsort(-own)[:n] for own, n in zip(liking, lengths, strict=True)])
    events = {"user": np.repeat(np.arange(users), lengths), "item": chosen}
    data = llmrec.load(pl.DataFrame(events | {"rating": rng.integers(1, 6, len(chosen))}))
    return replace(data, name="generated")


def write_log(path: Path, rows: int, each: int = 20) -> None:
    """A CSV file with text ids, ``each`` events to a user, and items with a long tail."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, 1_000_000):
            size = min(1_000_000, rows - start)
            events = pl.DataFrame(
                {
                    "user_id": rng.integers(rows // each, size=size),
                    "item_id": (rng.random(size) ** 3 * (rows // (5 * each))).astype(np.int64),
                    "rating": rng.integers(2, 11, size) / 2,
                    "timestamp": rng.integers(1_500_000_000, 1_700_000_000, size),
                }
            ).with_columns(
                user_id=pl.format("customer-{}", pl.col("user_id").cast(pl.String).str.zfill(8)),
                item_id=pl.format("B{}", pl.col("item_id").cast(pl.String).str.zfill(9)),
            )
            events.write_csv(file, include_header=not start)
