import polars as pl
import pytest
import torch

from llmrec.data import Dataset
from llmrec.models.windows import Windows
from llmrec.registry.choice import choose
from llmrec.training.trainer import Trainer


@pytest.fixture(scope="session")
def baskets():
    """Four users of items a to e. The ratings, zero among them, must make no difference."""
    events = pl.DataFrame({"user": list("111223344"), "item": list("abcabadde")})
    return Dataset.from_ids("baskets", events.with_columns(rating=pl.int_range(9) % 5))


@pytest.fixture(scope="session")
def idle(parts):
    """The shop's training data, in which user 0 has no events."""
    return parts.train.with_events(parts.train.events.filter(pl.col("user") != 0))


@pytest.fixture
def states(tours):
    """For a model with random weights: the states of some windows, given as lists of items."""

    def encode(model, *windows, call="encode"):
        torch.manual_seed(0)
        model.native = False
        model.build(tours)
        for value in model.parameters():
            torch.nn.init.normal_(value, std=0.3)
        items = torch.tensor([item for window in windows for item in window])
        return getattr(model.eval(), call)(Windows(items, torch.tensor(list(map(len, windows)))))

    return encode


@pytest.fixture
def built(parts, context):
    """A network on the shop, on PyTorch's own operations and ready to serve, with no training."""

    def make(model, data=parts.train):
        torch.manual_seed(0)
        network = choose(model, "model").parts[0].create()
        return Trainer(network, data, context(), native=False).network.eval()

    return make
