import pytest
import torch

from llmrec.models.perturbation import Perturbation

SLOPE = torch.tensor([[3.0, -4.0], [0.0, 12.0]])


def rising(shifts):
    return shifts["x"] * SLOPE


@pytest.mark.parametrize(
    ("norm", "expected"),
    [("row", [[0.6, -0.8], [0, 1]]), ("whole", (SLOPE / 13).tolist()), ("max", [[1, -1], [0, 1]])],
)
@pytest.mark.parametrize("steps", [1, 5])
def test_the_worst_shift_of_a_linear_loss(norm, expected, steps):
    found = Perturbation(2.0, norm, steps=steps).shifts({"x": torch.ones(2, 2)}, rising)["x"]
    torch.testing.assert_close(found, 2.0 * torch.tensor(expected))
    assert not found.requires_grad


def test_more_steps_follow_a_curved_loss_further():
    def losses(shifts):
        return (shifts["x"] * torch.tensor([1, 0.1])).sum() + shifts["x"][1] ** 2 * 3

    one, many = (
        losses(Perturbation(1.0, steps=n).shifts({"x": torch.zeros(2)}, losses)) for n in (1, 10)
    )
    assert many > 2 * one


def test_sizes_by_site_and_by_row_and_a_random_direction():
    sites, sizes = {"x": torch.ones(2, 50), "y": torch.ones(50)}, torch.tensor([1.0, 3.0])
    found = Perturbation({"x": sizes, "y": 0.5}, direction="random").shifts(sites, None)
    torch.testing.assert_close(found["x"].norm(dim=1), sizes)
    assert found["y"].norm() == pytest.approx(0.5)
    assert found["y"].min() < 0 < found["y"].max()
