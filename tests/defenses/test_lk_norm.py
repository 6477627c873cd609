from types import SimpleNamespace

import pytest
import torch

from llmrec.defenses.regularization.lk_norm import LkNorm, scaled_norms


@pytest.mark.parametrize(("k", "norms"), [(1, (7 + 4) / 4), (2, (5 + 2) / 2)])
def test_every_site_adds_its_norm_to_the_loss(k, norms):
    defense = LkNorm(k=k)
    defense.strength = SimpleNamespace(value=0.1)
    sites = {"user": torch.tensor([[3.0, -4, 0, 0]]), "item": torch.ones(1, 4)}
    losses = defense.wrap_loss(torch.ones(1), SimpleNamespace(sites=lambda: sites), None)
    assert losses.tolist() == pytest.approx([1 + 0.1 * norms])


@pytest.mark.parametrize("k", [1, 1.5, 2, 8])
def test_a_zero_vector_has_no_gradient(k):
    vectors = torch.zeros(1, 4, requires_grad=True)
    scaled_norms(vectors, k).sum().backward()
    assert not vectors.grad.any()


def test_both_orders_shrink_vectors_and_only_the_first_empties_coordinates(fit):
    settings = ("strength=1e-9", "k=1,strength=0.5", "k=2,strength=0.5")  # all train as long
    plain, first, second = (fit(f"lk-norm:{each}")[0].users.weight.detach() for each in settings)
    assert max(first.norm(), second.norm()) < 0.9 * plain.norm()

    def empty(vectors):
        return (vectors.abs() < 0.05 * vectors.std()).float().mean()

    assert empty(first) > 2 * max(empty(plain), empty(second))


def test_a_strength_that_would_hold_an_untrained_model_at_zero_is_safe(fit, context):
    plain, defended = (fit(name)[0] for name in ("none", "lk-norm:strength=0.2"))
    assert context().validate(defended) > 0.9 * context().validate(plain)
