"""How soon LightGCN and SASRec reach the best NDCG@20 that RecBole's reach, on one split.

Both sides have their own defaults and the same threads, and are scored by the same code on the
validation items after every epoch. Only training is timed. RecBole stops before an epoch that would
pass the limit, or after --patience epochs without a better score.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

import llmrec
from llmrec.data.split import split
from llmrec.models.base import Context, Ranker
from llmrec.registry.choice import choose
from llmrec.serving.served import Vectors
from llmrec.training.resources import pinned
from llmrec.training.trainer import Trainer
from llmrec.training.validation import validator

Score = Callable[[Ranker], float]
#: Seconds of training, and NDCG@20 by then.
Curve = Iterator[tuple[float, float]]
SPLITS = {"LightGCN": "random", "SASRec": "last"}


def theirs(name: str, train: llmrec.Dataset, score: Score, given: argparse.Namespace) -> Curve:
    with tempfile.TemporaryDirectory() as folder:
        train.sequences.select("user", "item").write_csv(Path(folder, "train.csv"))
        script = Path(__file__).with_name("recbole_peer.py").absolute()
        command = [given.python, "-Wignore", script, name, folder, str(given.threads)]
        with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as peer:
            lines, scores = (line for line in peer.stdout if line.startswith("seconds")), []
            for epoch, line in enumerate(lines, 1):
                seconds, table = float(line.split()[1]), np.full(train.seen.shape, -1e9)
                with np.load(Path(folder, "scores.npz")) as saved:
                    table[np.ix_(saved["users"], saved["items"])] = saved["scores"]
                scores.append(score(Vectors(table, np.eye(train.n_items))))
                yield seconds, scores[-1]
                stale = epoch - 1 - np.argmax(scores) >= given.patience
                if stale or seconds * (epoch + 1) / epoch > 60 * given.minutes:
                    break
                print(file=peer.stdin, flush=True)


def ours(name: str, train: llmrec.Dataset, score: Score, seed: int) -> Curve:
    """The clock includes building the network and its samples."""
    torch.manual_seed(seed)
    context, started = Context(seed, score), time.perf_counter()
    trainer = Trainer(choose(name.lower(), "model").parts[0].create(), train, context)
    preparing = time.perf_counter() - started
    for _ in range(trainer.network.config.epochs):
        found = trainer.run(1)
        yield preparing + sum(context.findings.epoch_seconds), found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--python", required=True, help="that of an environment with RecBole")
    parser.add_argument("--model", choices=SPLITS, action="append", help="default: both")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--patience", type=int, default=30)
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    data = llmrec.load(given.data)
    for name in given.model or SPLITS:
        parts = split(data, SPLITS[name])
        train = parts.train
        score = validator(np.arange(data.n_users), train.seen, parts.validation.seen, 0)
        with pinned(given.threads):
            curve = list(theirs(name, train, score, given))
            taken, best = max(curve, key=lambda point: point[1])
            print(f"{name}: RecBole reached {best:.4f} after {taken:.1f} s", end=" ")
            print(f"({len(curve)} epochs in {curve[-1][0]:.0f} s)", flush=True)
            for seed in range(3):
                reached = (s for s, found in ours(name, train, score, seed) if found >= best)
                seconds = next(reached, None)
                outcome = f"{seconds:.2f} s, {taken / seconds:.1f}x" if seconds else "never"
                print(f"  llmrec, seed {seed}: {outcome}", flush=True)


if __name__ == "__main__":
    main()
