import pytest
import torch

from llmrec.training.hessian import hessian, slopes, solve


@pytest.fixture
def randn():
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, dtype=torch.float64, generator=generator)


def test_the_product_is_the_hessians_and_an_unused_parameter_has_none(randn):
    x, unused, vector = randn(3).requires_grad_(), randn(2, 1).requires_grad_(), randn(5)
    product = hessian((x**3).sum(), [x, unused])
    for _ in range(2):
        torch.testing.assert_close(product(vector), torch.cat([6 * x * vector[:3], 0 * vector[3:]]))
    assert x.grad is None


def test_slopes_are_the_jacobian_times_the_direction(randn):
    x, matrix, direction = randn(3).requires_grad_(), randn(4, 3), randn(3)
    torch.testing.assert_close(slopes(matrix @ x**2, [x], direction), matrix @ (2 * x * direction))


def test_the_solution_is_that_of_a_direct_damped_solve(randn):
    root, target = randn(12, 6), randn(12)
    matrix = root @ root.T - 0.3 * torch.eye(12)
    direct = torch.linalg.solve(matrix + 0.5 * torch.eye(12), target)
    torch.testing.assert_close(solve(matrix.mv, target, 0.5, 50), direct)
    assert not torch.allclose(solve(matrix.mv, target, 0.5, 2), direct, atol=0.1)


@pytest.mark.parametrize("curvatures", [[-1.0, -2.0], [3.0, -0.5]])
def test_downward_curvature_never_turns_the_solution_against_the_target(curvatures):
    target = torch.ones(2)
    assert solve(torch.tensor(curvatures).mul, target, 0.1, 10) @ target > 0


def test_a_zero_target_has_a_zero_solution():
    assert torch.equal(solve(torch.clone, torch.zeros(3), 1, 5), torch.zeros(3))
