import pytest
import torch
from torch.nn.functional import normalize

from llmrec.defenses.adversarial.apr import AdversarialRanking
from llmrec.models.base import Context
from llmrec.models.mf import MatrixFactorization
from llmrec.training.samples import Samples
from llmrec.training.trainer import Trainer


@pytest.fixture
def forward(parts, context):
    return lambda model: model.forward(
        next(Samples(parts.train, model.config, "cpu").epoch(context().rng("batch")))
    )


def test_shifts_have_the_radius_and_hurt_more_than_noise(fit, forward):
    passed = forward(fit("none")[0])
    shifts = passed.worst_shifts(0.1)
    for shift in shifts.values():
        torch.testing.assert_close(shift.norm(dim=1), torch.full_like(passed.losses, 0.1))
    noise = {name: 0.1 * normalize(torch.randn_like(shift)) for name, shift in shifts.items()}
    assert (passed.worst_case(0.1) > passed.shifted(noise)).all()


def test_it_lowers_the_worst_case_loss_beyond_what_more_training_does(fit, forward):
    barely, defended = (forward(fit(f"apr:eps={eps}")[0]).worst_case(0.6) for eps in (1e-6, 0.6))
    assert defended.mean() < 0.9 * barely.mean()


@pytest.mark.parametrize("defense", ["apr:eps=0", "apr:weight=0"])
def test_no_strength_is_the_baseline(fit, defense):
    assert torch.equal(fit(defense)[0].items.weight, fit("none")[0].items.weight)


@pytest.mark.parametrize("model", ["mf:dim=16,lr=0.01,epochs=60", "mf:epochs=5", "mf:l2=0.1"])
def test_the_chosen_radius_never_collapses_the_model(fit, context, model):
    plain, defended = (context().validate(fit(name, model)[0]) for name in ("none", "apr"))
    assert defended >= 0.98 * plain


def test_auto_steps_down_from_a_radius_that_collapses(fit, context, monkeypatch):
    plain = fit("none")[0]
    assert context().validate(fit("apr:eps=3")[0]) < 0.7 * context().validate(plain)
    monkeypatch.setattr(AdversarialRanking, "radii", (1.5, 0.2))
    assert 0 < fit("apr")[1].chosen["apr.eps"] < 1
    monkeypatch.setattr(AdversarialRanking, "radii", (1.5,))
    model, findings = fit("apr")
    assert findings.chosen == {"apr.eps": 0}
    assert torch.equal(model.items.weight, plain.items.weight)


def test_auto_stops_early_if_only_a_short_stage_keeps_the_score(parts):
    def validate(_):
        return {5: 0.5, 10: 1.0, 12: 1.0}.get(trainer.epoch, 0.95)

    model = MatrixFactorization(dim=8, epochs=10, lr=0.02)
    trainer = Trainer(model, parts.train, Context(0, validate))
    trainer.fit([AdversarialRanking()])
    assert trainer.context.findings.chosen["apr.eps"] > 0
    assert trainer.epoch == 10 + 2


def test_a_length_that_drifts_in_plain_training_is_not_held_against_a_radius(fit, monkeypatch):
    monkeypatch.setattr(AdversarialRanking, "length", lambda self, trainer: 0.9**trainer.epoch)
    assert fit("apr:keep=0.5", "sasrec:dim=8,epochs=5")[1].chosen["apr.eps"] > 0
