import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from llmrec import core
from llmrec.defenses.purification.pld import PersonalizedDenoising
from llmrec.models.mf import MatrixFactorization
from llmrec.models.network import Batch, Pass
from llmrec.models.pairwise import PairwisePass
from llmrec.models.tables import Table, products
from llmrec.training.trainer import Trainer


def case(seed, dim, size):
    torch.manual_seed(seed)
    batch = Batch(*(torch.randint(rows, (size,)) for rows in (9, 14, 14, 99)))
    return Table(9, dim, 1.0), Table(14, dim, 1.0), batch


def products_and_gradients(seed, dim, size, native, as_outputs=False):
    users, items, batch = case(seed, dim, size)
    inputs = (users.weight * 2, items.weight * 2) if as_outputs else (users, items)
    values = torch.stack(products(*inputs, batch, native))
    (values * torch.randn(5, size)).sum().backward()
    return values.detach(), users.weight.grad, items.weight.grad


@given(st.integers(0, 999), st.integers(1, 70), st.integers(1, 50), st.booleans())
def test_rust_products_and_their_adjoint_match_pytorch(seed, dim, size, as_outputs):
    native, twin = (products_and_gradients(seed, dim, size, n, as_outputs) for n in (True, False))
    torch.testing.assert_close(native, twin, rtol=1e-4, atol=1e-3)


def test_products_are_the_same_on_any_processor():
    with core.limits(1, simd=False):
        plain = products_and_gradients(0, 70, 20_000, True)
    with core.limits(4):
        torch.testing.assert_close(
            products_and_gradients(0, 70, 20_000, True), plain, rtol=0, atol=0
        )


def test_rust_products_refuse_what_they_cannot_differentiate():
    users, items, batch = case(0, 4, 5)
    loss = products(users.weight, items.weight, batch, True).positive.square().sum()
    with pytest.raises(RuntimeError, match="second derivative"):
        torch.autograd.grad(loss, users.weight, create_graph=True)
    with pytest.raises(RuntimeError, match="not have been used"):
        torch.autograd.grad(products(users, items, batch, True).positive.sum(), users.weight)


@given(st.integers(0, 999), st.floats(0.01, 1.5))
def test_the_closed_worst_case_equals_the_general_one(seed, radius):
    found = []
    for worst_case in (PairwisePass.worst_case, Pass.worst_case):
        users, items, batch = case(seed, 5, 30)
        batch = batch._replace(negatives=(batch.positives + 1) % 14)
        losses = worst_case(PairwisePass(users, items, batch, 0, True), radius * torch.rand(30))
        losses.sum().backward()
        found.append((losses.detach(), users.weight.grad, items.weight.grad))
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("dim", [1, 13, 64])
def test_training_is_the_same_at_any_threads_and_without_vector_instructions(parts, context, dim):
    found = []
    for threads, simd in (1, False), (3, True):
        torch.manual_seed(0)
        trainer = Trainer(
            MatrixFactorization(dim=dim, batch=9000, epochs=2), parts.train, context()
        )
        with core.limits(threads, simd=simd):
            trainer.fit([PersonalizedDenoising(temperature=0.5, warmup=0)])
        found.append(torch.cat(trainer.network.outputs()))
    assert torch.equal(*found)
