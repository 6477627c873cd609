import pytest

from llmrec.defenses.adversarial.apc import AdversarialContinuation


def test_a_tensor_ten_times_as_large_gets_ten_times_the_shift(one_pass):
    (trainer, forward), defense = one_pass("masr:dim=8"), AdversarialContinuation()
    defense.eps, network = 0.5, trainer.network
    before = defense.shifts(forward, trainer)
    assert before.keys() == dict(network.named_parameters()).keys()
    network.of_user.weight.data *= 10
    after = defense.shifts(network.forward(forward.batch), trainer)
    ratios = [after[name].norm() / before[name].norm() for name in ("of_user.weight", "near")]
    assert ratios == pytest.approx([10, 1], rel=1e-3)
