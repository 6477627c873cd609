import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from llmrec.defenses.contrast import twin_nce
from llmrec.defenses.self_supervised.augmentations import Runs, crop, mask, picked, reorder
from llmrec.defenses.self_supervised.cl4srec import SequenceContrast


def split(runs):
    return [each.tolist() for each in np.split(runs.items, runs.lengths.cumsum()[:-1])]


@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), st.floats(0, 1))
def test_each_operator_does_what_it_says_within_each_window(lengths, share):
    runs, rng = Runs(np.arange(sum(lengths)), np.array(lengths)), np.random.default_rng(0)
    versions = crop(runs, share, rng), mask(runs, share, -1, rng), reorder(runs, share, rng)
    for own, cropped, masked, shuffled in zip(*map(split, (runs, *versions)), strict=True):
        assert cropped == list(range(cropped[0], cropped[0] + max(1, int(share * len(own)))))
        assert set(cropped) <= set(own)
        assert (len(masked), masked.count(-1)) == (len(own), int(share * len(own)))
        assert sorted(shuffled) == own
    choices = np.array([[2], [0]]).repeat(len(lengths), axis=1)
    assert split(picked(versions, choices)) == split(versions[2]) + split(versions[0])


def test_equal_vectors_cost_the_log_of_the_number_of_others():
    assert twin_nce(torch.ones(8, 3), 1) == pytest.approx(math.log(7))


def test_training_makes_twins_alike(trainer):
    found = []
    for weight in (0, 2):
        made, judge = trainer("sasrec:dim=16,dropout=0.1"), SequenceContrast(weight=1)
        made.active = [SequenceContrast(weight=weight)]
        for each in (judge, *made.active):
            each.pretrain(made)
        made.run(10)
        forward = made.network.forward(next(made.samples.epoch(np.random.default_rng(0))))
        found.append(judge.wrap_loss(0, forward, made))
    assert found[1] < found[0] - 0.1
