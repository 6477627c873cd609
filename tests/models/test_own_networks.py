"""The networks that some defences bring with them."""

import pytest

from llmrec.models.popularity import Popularity
from llmrec.registry.choice import NONE, Choice, choose
from llmrec.training.fit import fit_model

ROWS = ["cae", "cae-mixer", "conv-cf", "vae:width=32"]
OTHERS = ["masr", "self-attentive", "pitf", "feature-mf", "visual-bpr:lessons=2,lr=0.02"]
OTHERS += ["social-gcn", "kg-gcn", "multi-view"]
OTHERS += ["feedback-memory", "time-cycle", "basket-gru", "state-filter"]


@pytest.mark.parametrize("model", ROWS + OTHERS)
def test_it_learns_more_than_popularity(model, parts, context):
    settings = f"{',' if ':' in model else ':'}dim=16,epochs=30,patience=30"
    given, popular = context(), Popularity()
    popular.fit(parts.train, given)
    fitted = fit_model(choose(model + settings, "model"), Choice(NONE), parts.train, given)
    assert given.validate(fitted) > 1.2 * given.validate(popular)
