from types import SimpleNamespace

import pytest
import torch

from llmrec.defenses.adversarial.pamacf import PersonalizedMagnitude


@pytest.mark.parametrize(("squares", "radii"), [([1, 3], [0.7551, 1.2449]), ([2, 2], [1, 1])])
def test_longer_vectors_get_larger_shifts(squares, radii):
    defense = PersonalizedMagnitude()
    defense.eps = 0.5
    forward = SimpleNamespace(user_squares=lambda: torch.tensor(squares, dtype=torch.float32))
    assert (defense.radius(forward) / 0.5).tolist() == pytest.approx(radii, abs=1e-4)


def test_it_trains_another_model_than_apr_does(fit):
    apr, pamacf = (fit(f"{name}:eps=0.4")[0].items.weight for name in ("apr", "pamacf"))
    assert not torch.allclose(apr, pamacf, atol=0.01)
