import copy
import math

import pytest
import torch
from torch.distributions import Bernoulli, kl_divergence

from llmrec.defenses.self_supervised.deca import (
    CrossModelAgreement,
    denoise_negatives,
    denoise_positives,
    disagreement,
)
from llmrec.models.mf import MatrixFactorization
from llmrec.threats.noise.misclick import Misclick
from llmrec.training.trainer import Trainer

each_variant = pytest.mark.parametrize("variant", ["cotrained", "prior"])


@pytest.fixture
def start(parts, context):
    """Gives a defence, its trainer and a batch, before the first epoch."""

    def make(variant, epochs=2):
        torch.manual_seed(0)
        defense = CrossModelAgreement(variant=variant)
        trainer = Trainer(
            MatrixFactorization(dim=4, lr=0.02, epochs=epochs), parts.train, context()
        )
        defense.pretrain(trainer)
        trainer.active = [defense]
        return defense, trainer, next(trainer.samples.epoch(context().rng("batch")))

    return make


def second_opinion(defense):
    return defense.prior or defense.models["opinion"]


@pytest.mark.parametrize(
    ("step", "liked", "chance", "costs"),
    [
        (denoise_positives, [0.5, 0.5], 0.5, [0.347, 500.347]),
        (denoise_negatives, [0.5, 0.5], 0.5, [500.347, 0.347]),
        (denoise_positives, [0.9, 0.3], 0.2, [-0.1 * math.log(0.2), 300 - 0.7 * math.log(0.8)]),
        (denoise_negatives, [0.9, 0.3], 0.2, [100 - 0.9 * math.log(0.2), -0.3 * math.log(0.8)]),
    ],
)
def test_the_costs_of_an_observed_and_a_sampled_pair(step, liked, chance, costs):
    found = step(torch.tensor(liked), torch.full((2,), chance).logit(), 1000)
    assert [each.item() for each in found] == pytest.approx(costs, abs=1e-3)


@pytest.mark.parametrize("alpha", [0, 0.25, 1])
def test_alpha_is_on_the_divergence_of_the_second_opinion(alpha):
    own, other = torch.tensor([2.0, -1, 0.5]), torch.tensor([-1.0, 3, 0.5])
    f, g = Bernoulli(logits=own), Bernoulli(logits=other)
    found = disagreement(own, other, alpha)
    torch.testing.assert_close(
        found, alpha * kl_divergence(g, f) + (1 - alpha) * kl_divergence(f, g)
    )
    assert found[2] == 0


def test_steps_alternate_between_the_two_observation_models(start):
    defense, trainer, batch = start("cotrained")
    for active in ("disliked", "liked", "disliked"):
        before = copy.deepcopy(defense.models)
        trainer.loss(batch).backward()
        trainer.optimizer.step()
        moved = {
            name
            for name, model in defense.models.items()
            if not torch.equal(model.items.weight, before[name].items.weight)
        }
        assert moved == {active, "opinion"}


@each_variant
def test_the_model_is_drawn_towards_the_second_opinion(start, variant):
    defense, trainer, batch = start(variant)
    other, slopes = second_opinion(defense), []
    other.users.weight.data.fill_(1)
    for value in (1, -1):
        other.items.weight.data.zero_()[batch.positives[0]] = value
        forward = trainer.network.forward(batch)
        loss = defense.wrap_loss(forward.losses, forward, trainer)[0]
        slopes.append(torch.autograd.grad(loss, forward.scores()[0])[0][0])
    assert slopes[0] < slopes[1] - 0.1


@each_variant
def test_only_the_cotrained_opinion_moves(start, variant):
    defense, trainer, _ = start(variant)
    before = second_opinion(defense).items.weight.clone()
    trainer.run(1)
    assert torch.equal(second_opinion(defense).items.weight, before) == (variant == "prior")


def test_the_prior_is_trained_apart_from_the_model(start, fit):
    defense, trainer, _ = start("prior", epochs=20)
    validate = trainer.context.validate
    assert validate(defense.prior) > 1.5 * validate(trainer.network)
    plain, _ = fit("none", "mf:dim=4,lr=0.02,epochs=20")
    assert not torch.allclose(defense.prior.items.weight, plain.items.weight, atol=0.1)
    assert not trainer.context.findings.epoch_seconds


def test_no_scale_and_the_whole_own_loss_is_the_baseline(fit):
    models = [fit(each, "mf:dim=4,epochs=3")[0] for each in ("none", "deca:scale=0,keep=1")]
    assert torch.equal(*(model.items.weight for model in models))


@each_variant
def test_misclicks_are_fitted_less_than_under_an_equally_flat_loss(fit, parts, variant):
    made = Misclick(rate=0.3).perturb(parts.train, 0)
    users, items = made.data.pairs.select("user", "item").to_numpy().T
    noisy = made.planted[made.data.pairs["row"]]

    def rank_of_noise(defense):
        scores = fit(defense, data=made.data)[0].scores(users[noisy])
        return (scores > scores[range(len(scores)), items[noisy], None]).mean()

    flat = rank_of_noise("deca:scale=0,keep=0.55")
    assert rank_of_noise(f"deca:variant={variant}") > 1.05 * flat
