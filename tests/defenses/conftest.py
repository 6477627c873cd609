import pytest
import torch

from llmrec.registry.choice import choose
from llmrec.training.fit import fit_model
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
