import pytest
import torch

from llmrec.defenses.adversarial.sacra import AdversarialComparison
from llmrec.models.perturbation import Perturbation


def test_rows_move_by_eps_and_harm_more_than_noise(one_pass):
    (trainer, forward), defense = one_pass("self-attentive:dim=8"), AdversarialComparison()
    defense.eps, network = 0.02, trainer.network
    shifts = defense.shifts(forward, trainer)
    lengths = shifts["items.weight"].norm(dim=1)
    assert lengths[lengths > 0].tolist() == pytest.approx([0.02] * int(lengths.count_nonzero()))
    noise = Perturbation(0.02, direction="random").shifts(shifts, None)
    worst, random = (network.shifted(forward.batch, s) - forward.losses for s in (shifts, noise))
    assert worst.mean() > 3 * random.mean().abs()
    torch.testing.assert_close(defense.shifted_losses(forward, trainer), worst + forward.losses)
