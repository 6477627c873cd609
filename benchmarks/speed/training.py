"""Epochs of BPR with 64 dimensions, against other libraries and under each defence.

Building the model and validating it are not timed. `accuracy` checks that all of them learn.
"""

import argparse
import math
import warnings
from functools import partial

from speed.bpr_peers import PEERS
from speed.shapes import data_sets
from speed.side_by_side import Runner, race

from llmrec import Dataset
from llmrec.models.base import Context
from llmrec.models.mf import MatrixFactorization
from llmrec.registry.choice import choose
from llmrec.training.resources import pinned
from llmrec.training.trainer import Trainer

SAMPLES = 4_000_000
DEFENSES = ("apr:eps=0.1", "pamacf:eps=0.1", "pld:temperature=0.5")


def ours(data: Dataset, defense: str, epochs: int) -> Runner:
    trainer = Trainer(MatrixFactorization(epochs=2), data, Context(0, validate=lambda _: 0.0))
    trainer.fit([part.create() for part in choose(defense, "defense").parts])
    return partial(trainer.run, epochs)


def run(given: argparse.Namespace) -> None:
    warnings.filterwarnings("ignore", "Model is already fitted|OpenBLAS")
    for data in data_sets(given):
        epochs = math.ceil(SAMPLES / data.matrix.nnz)
        timed = partial(race, repeats=given.repeats, work=epochs * data.matrix.nnz)
        peers = {
            name: partial(peer(data, given.threads).train, epochs) for name, peer in PEERS.items()
        }
        with pinned(given.threads):
            plain = {"llmrec": ours(data, "none", epochs)}
            timed(f"{epochs} epochs, {data!r}", plain | peers)
            timed("Under a defence", plain | {each: ours(data, each, epochs) for each in DEFENSES})
