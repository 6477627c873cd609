from types import SimpleNamespace

import pytest
import torch
from torch.nn.functional import softplus

from llmrec.defenses.purification.adt import AdaptiveDenoising, reweigh, truncate
from llmrec.errors import MethodError
from llmrec.models.mf import MatrixFactorization
from llmrec.threats.noise.misclick import Misclick
from llmrec.training.trainer import Trainer

VARIANTS = ("variant=truncated,strength=0.1", "variant=reweighted,strength=2")


def test_the_highest_losses_get_no_gradient_and_the_rest_are_averaged():
    losses = torch.tensor([1.0, 9, 2, 8, 6], requires_grad=True)
    loss = (losses * truncate(losses.detach(), 0.4)).mean()
    loss.backward()
    assert loss.item() == pytest.approx(3)
    assert losses.grad.tolist() == pytest.approx([1 / 3, 0, 1 / 3, 0, 1 / 3])


def test_a_lone_sample_is_never_dropped():
    assert truncate(torch.tensor([5.0]), 0.99).tolist() == [1]


def test_weights_follow_the_probability_and_are_held_constant(parts, context):
    defense = AdaptiveDenoising(variant="reweighted", strength=1)
    trainer = Trainer(MatrixFactorization(dim=2), parts.train, context())
    defense.train(trainer, lambda: 0)
    logits = torch.tensor([0.2, 0.6]).logit().requires_grad_()
    losses = softplus(-logits)
    (losses * defense.weigh_samples(SimpleNamespace(losses=losses), trainer)).sum().backward()
    # -p (1 - p), over the mean p.
    assert logits.grad.tolist() == pytest.approx([-0.16 / 0.4, -0.24 / 0.4])


def test_weights_survive_losses_whose_probabilities_underflow():
    assert reweigh(torch.tensor([500.0, 500.0]), 8).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("ramp", "epochs", "dropped"),
    [(4, 100, [0, 10, 20, 30, 40, 40]), (30, 6, [0, 20, 40, 40, 40, 40]), (0, 100, [40] * 6)],
)
def test_the_dropped_share_grows_from_nothing(parts, context, ramp, epochs, dropped):
    defense = AdaptiveDenoising(strength=0.5, ramp=ramp)
    trainer = Trainer(MatrixFactorization(dim=2, epochs=epochs), parts.train, context())
    defense.train(trainer, lambda: 0)
    for trainer.epoch, count in enumerate(dropped):
        weights = defense.weigh_samples(SimpleNamespace(losses=torch.arange(80.0)), trainer)
        assert (weights == 0).sum() == count


@pytest.mark.parametrize("settings", VARIANTS)
def test_misclicks_are_fitted_less(fit, parts, settings):
    made = Misclick(rate=0.3).perturb(parts.train, 0)
    users, items = made.data.pairs.select("user", "item").to_numpy().T
    noisy = made.planted[made.data.pairs["row"]]

    def rank_of_noise(defense):
        model, _ = fit(defense, data=made.data)
        scores = model.scores(users[noisy])
        return (scores > scores[range(len(scores)), items[noisy], None]).mean()

    assert rank_of_noise(f"adt:{settings}") > 1.2 * rank_of_noise("none")


def test_the_whole_batch_cannot_be_dropped():
    with pytest.raises(MethodError, match="below 1"):
        AdaptiveDenoising(strength=1)
