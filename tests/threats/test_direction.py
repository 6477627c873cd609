from types import SimpleNamespace

import torch

from llmrec.threats.optimized.direction import Direction, widest


def test_the_search_beats_one_users_taste(learned):
    progress, _ = learned(Direction, rounds=4, pool=10)
    assert progress[1:].mean() > 1.1 * progress[0]


def test_the_widest_direction_is_that_of_the_larger_crowd():
    users = torch.tensor([[1.0, 0]] * 7 + [[0, 1.0]] * 3)
    crowd = SimpleNamespace(users=users, bars=torch.ones(10))
    assert widest(crowd, torch.ones(2), 1.1)[0] > 0.95
