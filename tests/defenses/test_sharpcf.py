from collections import deque

import torch

from llmrec.defenses.adversarial.sharpcf import Trajectory


def test_a_score_is_held_to_that_of_lag_epochs_ago(one_pass):
    (trainer, forward), defense = one_pass("mf:dim=8"), Trajectory(weight=0.5)
    defense.past, zeros = deque(maxlen=3), torch.zeros_like(forward.losses)
    defense.end_epoch(trainer)
    torch.testing.assert_close(defense.wrap_loss(zeros, forward, trainer), zeros)
    defense.past.extend([defense.past[0] + lag for lag in (3, 2, 1)])
    torch.testing.assert_close(defense.wrap_loss(zeros, forward, trainer), zeros + 9 * 0.5)
