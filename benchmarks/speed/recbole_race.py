"""How soon LightGCN and SASRec reach the best NDCG@20 that RecBole's reach, on one split.

Both sides have their own defaults and the same threads, and are scored by the same code on the
validation items after every epoch. Only training is timed. RecBole stops before an epoch that would
pass --minutes, or after 30 epochs without a better score.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from speed.accuracy import PATIENCE, Curve, Score, ours, reached, show, task

import llmrec
from llmrec.models.base import Indices, Seen
from llmrec.models.blocks import best_in_rows
from llmrec.training.resources import pinned

SPLITS = {"LightGCN": "random", "SASRec": "last"}


class Scored(NamedTuple):
    table: np.ndarray

    def top_k(self, users: Indices, k: int, exclude: Seen) -> Indices:
        return best_in_rows(self.table.__getitem__, users, k, exclude)[0]


def theirs(name: str, train: llmrec.Dataset, score: Score, given: argparse.Namespace) -> Curve:
    with tempfile.TemporaryDirectory() as folder:
        train.sequences.select("user", "item").write_csv(Path(folder, "train.csv"))
        script = Path(__file__).with_name("recbole_peer.py").absolute()
        command = [given.recbole, "-Wignore", script, name, folder, str(given.threads)]
        with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as peer:
            lines, scores = (line for line in peer.stdout if line.startswith("seconds")), []
            for epoch, line in enumerate(lines, 1):
                seconds, table = float(line.split()[1]), np.full(train.seen.shape, -1e9)
                with np.load(Path(folder, "scores.npz")) as saved:
                    table[np.ix_(saved["users"], saved["items"])] = saved["scores"]
                scores.append(score(Scored(table)))
                yield seconds, scores[-1]
                stale = epoch - 1 - np.argmax(scores) >= PATIENCE
                if stale or seconds * (epoch + 1) / epoch > 60 * given.minutes:
                    break
                print(file=peer.stdin, flush=True)


def run(given: argparse.Namespace) -> None:
    if not (given.recbole and given.data):
        raise SystemExit("This part needs --recbole, and --data with times.")
    for data in map(llmrec.load, given.data):
        for name, kind in SPLITS.items():
            train, score = task(data, kind)
            with pinned(given.threads):
                curve = list(theirs(name, train, score, given))
                taken, best = max(curve, key=lambda point: point[1])
                print(f"{name}, {data.name}: {len(curve)} epochs in {curve[-1][0]:.0f} s")
                own = [reached(ours(name.lower(), train, score, seed), best) for seed in range(3)]
                show("RecBole", taken, best, own)
