import torch

from llmrec.defenses.purification.neufilter import MEMORY, KalmanGain


def test_no_surprise_leaves_the_prior_and_the_memory_changes_the_gain():
    gain, (prior, estimate, other) = KalmanGain(3), torch.eye(3).split(1)
    assert torch.equal(gain(prior, estimate, prior, None)[0], prior)
    first, second = (
        gain(prior, estimate, other, torch.full((1, MEMORY), x))[0] for x in (0.0, 1.0)
    )
    assert not torch.equal(first, prior)
    assert not torch.allclose(first, second)
