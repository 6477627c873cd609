import numpy as np
import torch

from llmrec.threats.optimized.leg_up import Generator, LegUp


def test_ratings_are_on_the_grid_and_thresholds_learn_in_order():
    torch.manual_seed(0)
    generator = Generator(6, torch.tensor([0.2, 0.6, 1]))
    made = generator(torch.rand(40, 6) * 9)
    made.sum().backward()
    assert set(made.detach().double().numpy().round(4).ravel()) <= {0.2, 0.6, 1}
    assert generator.gaps.grad.abs().min() > 0
    generator.gaps.data.normal_()
    assert (generator.thresholds().diff() > 0).all()


def test_the_surrogate_gives_the_push_and_the_discriminator_acts(learned):
    progress, _ = learned(LegUp)
    assert progress[-1] > 1.1 * max(progress[0], learned(LegUp, push=0)[0][-1])
    assert not np.array_equal(progress, learned(LegUp, realism=0)[0])
