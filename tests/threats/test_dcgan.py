import numpy as np
import torch

from llmrec.threats.optimized.dcgan import Dcgan, generated, leading_directions


def test_the_gan_learns_which_items_real_users_have(rated):
    def fit(steps):
        brief = Dcgan(size=0.1).brief(rated, 0)
        torch.manual_seed(0)
        logits = generated(brief, brief.chart, steps)
        real = rated.matrix.sum(axis=0)[brief.chart]
        return np.corrcoef(logits.sigmoid().mean(0), real)[0, 1]

    assert fit(0) < 0.2 < 0.4 < fit(200)


def test_directions_are_orthonormal():
    flat = leading_directions(torch.randn(6, 9), 3).flatten(1)
    np.testing.assert_allclose(flat @ flat.T, np.eye(3), atol=1e-5)


def test_refinement_beats_the_raw_samples(learned):
    progress, _ = learned(Dcgan, steps=30)
    assert progress[6::6].max() > 1.2 * progress[0]  # the steps, and not the probes
