import pytest
import torch
from torch.nn.functional import normalize

from llmrec.defenses.regularization.r1 import R1Norm, root_weights
from llmrec.models.mf import MatrixFactorization
from llmrec.training.trainer import Trainer

ITEMS = torch.tensor([7, 7, 2, 2])


def gradient(residuals, items, pool, strength=1e9):
    residuals = torch.tensor(residuals, dtype=torch.float32, requires_grad=True)
    losses = residuals.square()
    (losses * root_weights(losses.detach(), items, strength, pool)).sum().backward()
    return normalize(residuals.grad, dim=0)


@pytest.mark.parametrize("pool", ["sum", "mean"])
@pytest.mark.parametrize("residuals", [[3, 4, 5, 12], [30, 40, 5, 12]])
def test_it_descends_the_sum_of_the_items_norms_whatever_their_scale(residuals, pool):
    expected = normalize(torch.tensor([3 / 5, 4 / 5, 5 / 13, 12 / 13]), dim=0)
    torch.testing.assert_close(gradient(residuals, ITEMS, pool), expected)


@pytest.mark.parametrize(("pool", "weights"), [("mean", [1] * 5), ("sum", [5 / 6] * 4 + [5 / 3])])
def test_only_the_sum_favours_rare_items(pool, weights):
    found = root_weights(torch.ones(5), torch.tensor([0, 0, 0, 0, 1]), 1e9, pool)
    assert found.tolist() == pytest.approx(weights)


@pytest.mark.parametrize(
    ("losses", "weights"),
    [([0, 0, 2, 2], [4 / 3, 4 / 3, 2 / 3, 2 / 3]), ([0, 0, 0, 0], [1, 1, 1, 1])],
)
def test_smoothing_bounds_the_weight_of_an_item_that_fits_perfectly(losses, weights):
    found = root_weights(torch.tensor(losses, dtype=torch.float32), ITEMS, 1.5, "mean")
    assert found.tolist() == pytest.approx(weights)


def test_training_descends_the_smoothed_norm_of_a_real_batch(parts, context):
    torch.manual_seed(0)
    model = MatrixFactorization(dim=8, l2=0, lr=0.05, epochs=10)
    trainer = Trainer(model, parts.train, context(), native=False)
    trainer.fit([R1Norm(strength=10)])
    batch = next(trainer.samples.epoch(context().rng("batch")))
    losses = model.forward(batch).losses
    groups = (losses[batch.positives == item] for item in batch.positives.unique())
    norm = sum(len(each) * (each.mean() + losses.mean().detach() / 10).sqrt() for each in groups)
    found, expected, plain = (
        normalize(
            torch.autograd.grad(loss, model.items.weight, retain_graph=True)[0].ravel(), dim=0
        )
        for loss in (trainer.loss(batch), norm, losses.mean())
    )
    torch.testing.assert_close(found, expected)
    assert not torch.allclose(found, plain, atol=1e-3)
