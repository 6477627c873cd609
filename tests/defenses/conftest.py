import pytest

from llmrec.registry.choice import choose
from llmrec.training.fit import fit_model


@pytest.fixture
def fit(parts, context):
    """Gives the fitted model and what its defences reported."""

    def run(defense, model="mf:dim=16,lr=0.01,epochs=60", data=parts.train):
        given = context()
        return fit_model(
            choose(model, "model"), choose(defense, "defense"), data, given
        ), given.findings

    return run
