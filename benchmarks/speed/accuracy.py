"""How soon MF reaches the NDCG@20 of BPR in other libraries, on one split.

Each peer gets the best of four settings, and llmrec has its defaults. The mark is 98% of the peer's
best score, since the last 2% comes at random. The same code scores all, and only training is timed.
"""

import argparse
import itertools
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from speed.bpr_peers import PEERS
from speed.shapes import data_sets

from llmrec import Dataset
from llmrec.data.split import SplitKind, split
from llmrec.models.base import Context, Ranker
from llmrec.registry.choice import choose
from llmrec.training.resources import pinned
from llmrec.training.trainer import Trainer
from llmrec.training.validation import validator

Score = Callable[[Ranker], float]
#: Seconds of training, and NDCG@20 by then.
Curve = Iterator[tuple[float, float]]
SETTINGS = list(itertools.product((0.01, 0.05), (0.002, 0.01)))
STRIDE, PATIENCE, MOST = 5, 30, 300


def task(data: Dataset, kind: SplitKind) -> tuple[Dataset, Score]:
    parts = split(data, kind)
    seen, held = parts.train.seen, parts.validation.seen
    return parts.train, validator(np.arange(data.n_users), seen, held, 0)


def theirs(peer: Any, score: Score) -> Curve:
    seconds, scores = 0.0, []
    while len(scores) * STRIDE < MOST:
        started = time.perf_counter()
        peer.train(STRIDE)
        seconds += time.perf_counter() - started
        scores.append(score(peer.ranker()))
        yield seconds, scores[-1]
        if (len(scores) - 1 - np.argmax(scores)) * STRIDE >= PATIENCE:
            return


def ours(model: str, train: Dataset, score: Score, seed: int) -> Curve:
    """The clock includes building the network and its samples."""
    torch.manual_seed(seed)
    context, started = Context(seed, score), time.perf_counter()
    trainer = Trainer(choose(model, "model").parts[0].create(), train, context)
    preparing, stride = time.perf_counter() - started, trainer.span("auto", STRIDE)
    for _ in range(min(trainer.network.config.epochs, MOST) // stride):
        found = trainer.run(stride)
        yield preparing + sum(context.findings.epoch_seconds), found


def reached(curve: Curve, mark: float) -> float:
    return next((seconds for seconds, found in curve if found >= mark), np.inf)


def show(peer: str, taken: float, mark: float, own: list[float]) -> None:
    low, median, high = np.sort(taken / np.array(own))
    print(f"  {peer:<10}{mark:.4f} in {taken:.2f} s; llmrec in {sorted(own)[1]:.2f} s", end=": ")
    print(f"{median:.2f}x ({low:.2f} to {high:.2f} over three seeds)", flush=True)


def run(given: argparse.Namespace) -> None:
    warnings.filterwarnings("ignore", "Model is already fitted|OpenBLAS")
    for data in data_sets(given):
        print(repr(data))
        train, score = task(data, "random")
        with pinned(given.threads):
            for name, peer in PEERS.items():
                curves = [
                    list(theirs(peer(train, given.threads, *each), score)) for each in SETTINGS
                ]
                mark = 0.98 * max(found for curve in curves for _, found in curve)
                taken = min(reached(iter(curve), mark) for curve in curves)
                show(
                    name,
                    taken,
                    mark,
                    [reached(ours("mf", train, score, n), mark) for n in range(3)],
                )
