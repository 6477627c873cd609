from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch

from llmrec.data import Dataset, SideData
from llmrec.models.base import Context
from llmrec.registry.choice import choose
from llmrec.threats.heuristic.random import Random
from llmrec.training.fit import fit_model
from llmrec.training.resources import pinned
from llmrec.training.trainer import Trainer


@pytest.fixture
def fit(parts, context):
    """Gives the fitted model and what its defences reported."""

    def run(defense, model="mf:dim=16,lr=0.01,epochs=60", data=parts.train):
        given = context()
        return fit_model(
            choose(model, "model"), choose(defense, "defense"), data, given
        ), given.findings

    return run


@pytest.fixture
def trainer(parts, context):
    """Makes a trainer, on PyTorch's own operations, whose network has had a few epochs."""

    def make(model, data=parts.train):
        torch.manual_seed(0)
        made = Trainer(choose(model, "model").parts[0].create(), data, context(), native=False)
        made.run(3)
        return made

    return make


@pytest.fixture(scope="session")
def dense():
    """Makes a log from a users-by-items array, with 0 for no rating."""

    def make(ratings):
        users, items = np.nonzero(ratings)
        events = {"user": users + 1000, "item": items + 1000, "rating": ratings[users, items]}
        return Dataset.from_ids("dense", pl.DataFrame(events))

    return make


@pytest.fixture(scope="session")
def planted(dense):
    """Long profiles that follow the crowd, as MovieLens has, under a random attack."""
    rng = np.random.default_rng(0)
    chosen = rng.random((300, 200)) < (np.arange(200) / 8 + 1) ** -1.2 * rng.uniform(
        0.8, 2, (300, 1)
    )
    quality = rng.uniform(1.5, 4.2, 200)
    data = dense(chosen * (quality + rng.normal(0, 0.5, (300, 200))).round().clip(1, 5))
    users = pl.DataFrame({"user": data.user_ids, "age": rng.integers(18, 70, 300)})
    data = replace(data, ordered=True, side=SideData(users=users))
    return Random(size=0.1, targets=1).perturb(data, 0)


@pytest.fixture
def detect(planted):
    def run(method, data=planted.data, known=None):
        with pinned(1):
            detector = choose(method, "defense").parts[0].create()
            return detector.detect(data, Context(0, None, known=known))

    return run


@pytest.fixture
def one_pass(trainer):
    """A trainer after a few epochs, and one batch's forward pass."""

    def make(model, **given):
        made = trainer(model, **given)
        return made, made.network.forward(next(made.samples.epoch(np.random.default_rng(0))))

    return make
