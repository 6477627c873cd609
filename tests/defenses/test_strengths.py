"""What the defences that settle a strength have in common."""

import pytest
import torch

from llmrec.defenses.purification.adt import AdaptiveDenoising
from llmrec.models.mf import MatrixFactorization
from llmrec.training.search import Strength
from llmrec.training.trainer import Trainer

MODEL = "mf:dim=8,lr=0.02,epochs=10"
each_defense = pytest.mark.parametrize(
    "defense", ["adt:variant=truncated", "adt:variant=reweighted", "r1:pool=mean", "lk-norm:k=2"]
)


@each_defense
def test_no_strength_is_the_baseline(fit, defense):
    model, findings = fit(f"{defense},strength=0", MODEL)
    assert torch.equal(model.items.weight, fit("none", MODEL)[0].items.weight)
    assert not findings.chosen


@each_defense
def test_auto_reports_a_strength_that_gives_its_model(fit, defense):
    model, findings = fit(defense, MODEL)
    strength = findings.chosen[f"{defense.partition(':')[0]}.strength"]
    again, _ = fit(f"{defense},strength={strength}", MODEL)
    assert torch.equal(model.items.weight, again.items.weight)


def test_nested_searches_end_with_the_values_of_the_network_that_is_kept(parts, context):
    trainer = Trainer(MatrixFactorization(dim=2), parts.train, context())
    trainer.active = [AdaptiveDenoising(), AdaptiveDenoising()]
    outer, inner = (Strength(trainer, defense, "strength") for defense in trainer.active)

    def score():
        return -abs(outer.value - 3) - abs(inner.value - (outer.value - 2))

    assert outer.settle(range(5), lambda: inner.settle(range(5), score)) == 0
    assert (outer.value, inner.value) == (3, 1)
    assert trainer.context.findings.chosen == {"adt.strength": 3, "adt#2.strength": 1}
