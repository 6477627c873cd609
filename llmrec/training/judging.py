"""What a network in training makes of every pair of its data."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from llmrec.core import Sampler
from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices
from llmrec.models.network import Batch, Pass
from llmrec.seeds import draw_seed
from llmrec.training.trainer import Trainer

#: Pairs in one pass, and the negatives that a pair's loss is averaged over.
PASS, NEGATIVES = 1 << 18, 8


def pair_negatives(data: Dataset, rng: np.random.Generator) -> Indices:
    """For each pair, an item that its user lacks; or its own, if they have them all."""
    users, negatives = data.owners, data.matrix.indices.astype(np.int64)
    able = data.lengths[users] < data.n_items
    negatives[able] = Sampler(data.matrix).negatives(users[able], seed=draw_seed(rng))
    return negatives


@torch.no_grad()
def over_pairs(
    trainer: Trainer, measure: Callable[[Pass], Tensor], rng: np.random.Generator | None = None
) -> Tensor:
    """A sample for each of ``data.pairs``, on the last axis. With ``rng`` it has a negative."""
    data = trainer.data
    items = data.matrix.indices.astype(np.int64)
    negatives = items if rng is None else pair_negatives(data, rng)
    columns = data.owners, items, negatives, np.arange(len(items))
    parts = (torch.from_numpy(each).to(trainer.context.device).split(PASS) for each in columns)
    return torch.cat([measure(trainer.network.forward(each)) for each in map(Batch, *parts)], -1)


def pair_scores(trainer: Trainer) -> Tensor:
    return over_pairs(trainer, lambda done: done.scores()[0])


def pair_losses(trainer: Trainer) -> Floats:
    rng = trainer.context.rng("pair losses")
    draws = [over_pairs(trainer, lambda done: done.losses, rng) for _ in range(NEGATIVES)]
    return torch.stack(draws).mean(dim=0).numpy(force=True)
