"""What the defences with models of their own have in common."""

import itertools

import pytest
import torch

from llmrec.defenses.purification.adt import LADDERS
from llmrec.models.base import Context
from llmrec.registry.choice import choose
from llmrec.training.fit import fit_model

DEFENSES = ["bod:lr=0.05", "deca", "deca:variant=prior"]
MODEL = "mf:dim=4,lr=0.02,epochs=4"


@pytest.mark.parametrize("defense", DEFENSES)
@pytest.mark.parametrize("order", ["{defense}+{search}", "{search}+{defense}"])
def test_every_attempt_of_a_search_starts_from_the_same_state(parts, monkeypatch, defense, order):
    monkeypatch.setitem(LADDERS, "truncated", (0.0, 0.5))

    def fit(search):
        rising = itertools.count()  # so that the second attempt, at 0, is kept
        context = Context(0, lambda model: next(rising))
        both = choose(order.format(defense=defense, search=search), "defense")
        return fit_model(choose(MODEL, "model"), both, parts.train, context)

    assert torch.equal(fit("adt").items.weight, fit("adt:strength=0").items.weight)


@pytest.mark.parametrize("model", ["mf", "lightgcn"])
@pytest.mark.parametrize("defense", [*DEFENSES, "bod+deca"])
def test_the_fitted_model_holds_only_its_own_state(fit, model, defense):
    defended, plain = (fit(each, f"{model}:dim=4,epochs=2")[0] for each in (defense, "none"))
    assert defended.state().keys() == plain.state().keys()
    assert not torch.equal(defended.items.weight, plain.items.weight)
