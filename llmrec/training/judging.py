"""What a network in training makes of every pair of its data."""

import numpy as np
import torch
from torch import Tensor

from llmrec.core import Sampler
from llmrec.models.network import Batch, Pass
from llmrec.seeds import draw_seed
from llmrec.training.trainer import Trainer


@torch.no_grad()
def pair_pass(trainer: Trainer, rng: np.random.Generator | None = None) -> Pass:
    """One sample for each of ``data.pairs``. With ``rng``, its negative is a real one."""
    data = trainer.data
    users = np.repeat(np.arange(data.n_users), data.lengths)
    negatives = (items := data.matrix.indices.astype(np.int64)).copy()
    if rng is not None:
        able = data.lengths[users] < data.n_items
        negatives[able] = Sampler(data.matrix).negatives(users[able], seed=draw_seed(rng))
    columns = users, items, negatives, np.arange(len(users))
    own, true, false, rows = (torch.from_numpy(each).to(trainer.context.device) for each in columns)
    return trainer.network.forward(Batch(own, true, false, rows))


def pair_scores(trainer: Trainer) -> Tensor:
    return pair_pass(trainer).scores()[0]
