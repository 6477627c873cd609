import numpy as np
import pytest
import torch

from llmrec.defenses.purification.pld import TEMPERATURES, PersonalizedDenoising
from llmrec.models.mf import MatrixFactorization
from llmrec.threats.noise.misclick import Misclick
from llmrec.training.trainer import Trainer


@pytest.mark.parametrize("constant", [0, 7])
def test_picks_follow_the_softmax_within_a_user(parts, context, constant):
    trainer = Trainer(MatrixFactorization(dim=2, epochs=1, batch=2048), parts.train, context())
    defense = PersonalizedDenoising(temperature=0.1, candidates=2, warmup=0)
    trainer.fit([defense])
    stacks = []

    def losses(stack):
        stacks.append(stack)
        return (torch.tensor([[0.1], [0.3]]) + constant).expand(stack.users.shape)

    trainer.network.stack_losses = losses
    batch = next(trainer.samples.epoch(context().rng("batches")))
    second = [defense.choose_samples(batch, trainer).rows != stacks[-1].rows[0] for _ in range(20)]
    assert torch.cat(second).float().mean().item() == pytest.approx(0.119, abs=0.01)


@pytest.mark.parametrize("dim", [3, 64, 70])
def test_the_quick_losses_of_candidates_are_those_of_a_forward_pass(parts, context, dim):
    trainer = Trainer(MatrixFactorization(dim=dim, lr=0.05, batch=501), parts.train, context())
    trainer.run(1)
    rng, network = context().rng("batches"), trainer.network
    stack = trainer.samples.alternatives(next(trainer.samples.epoch(rng)), 3, rng)
    expected = network.forward(stack.flat()).losses.view(3, -1)
    torch.testing.assert_close(network.stack_losses(stack), expected)


@pytest.mark.parametrize(("candidates", "low", "high"), [(5, 0, 0.85), (1, 0.95, 1.05)])
def test_misclicks_are_trained_on_less_and_users_no_less(parts, context, candidates, low, high):
    made = Misclick(rate=0.3).perturb(parts.train, 0)
    noisy = made.planted[made.data.pairs["row"]]
    defense = PersonalizedDenoising(temperature=0.1, candidates=candidates)
    torch.manual_seed(0)
    trainer = Trainer(
        MatrixFactorization(dim=8, lr=0.01, epochs=40, batch=512), made.data, context()
    )
    trainer.fit([defense])
    rng, before, after = context().rng("batches"), [], []
    for batch in (batch for _ in range(5) for batch in trainer.samples.epoch(rng)):
        chosen = defense.choose_samples(batch, trainer)
        assert torch.equal(chosen.users, batch.users)
        assert torch.equal(chosen.negatives, batch.negatives)
        assert made.data.pairs["item"][chosen.rows.numpy()].to_list() == chosen.positives.tolist()
        before += batch.rows.tolist()
        after += chosen.rows.tolist()
    assert low < np.mean(noisy[after]) / np.mean(noisy[before]) < high


def test_auto_reports_a_temperature_that_gives_its_model(fit):
    model, findings = fit("pld", "mf:dim=8,lr=0.01,epochs=20")
    temperature = findings.chosen["pld.temperature"]
    assert temperature in TEMPERATURES
    again, _ = fit(f"pld:temperature={temperature}", "mf:dim=8,lr=0.01,epochs=20")
    assert torch.equal(model.items.weight, again.items.weight)


def test_on_sequences_an_even_choice_keeps_every_position_and_a_sharp_one_the_easy(trainer):
    made = trainer("sasrec:dim=8")
    batch = next(made.samples.epoch(np.random.default_rng(0)))

    def chosen(temperature):
        defense = PersonalizedDenoising(temperature=temperature, warmup=0)
        defense.train(made, lambda: 0)
        return defense.choose_samples(batch, made)

    assert sorted(chosen(1e9).places.tolist()) == batch.places.tolist()
    easy, plain = (made.network.forward(each).losses.mean() for each in (chosen(0.01), batch))
    assert easy < plain - 0.05
