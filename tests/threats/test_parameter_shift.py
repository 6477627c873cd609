import copy

import numpy as np
import pytest

from llmrec.registry.choice import NONE, Choice, choose
from llmrec.threats.evasion.parameter_shift import ParameterShift
from llmrec.training.fit import fit_model
from llmrec.training.trainer import samples_for


@pytest.mark.parametrize("name", ["mf:dim=16,lr=0.02,epochs=60", "cae:dim=16,epochs=30"])
def test_the_worst_shift_harms_more_than_a_random_one_of_its_size(name, parts, context):
    model, losses = fit_model(choose(name, "model"), Choice(NONE), parts.train, context()), []
    batch = next(samples_for(model, parts.train, "cpu").epoch(np.random.default_rng(1)))
    for direction in ("worst", "random"):
        moved = copy.deepcopy(model)
        threat = ParameterShift(eps=0.6, direction=direction)
        threat.evade(moved, parts.train, None, np.random.default_rng(0))
        before, after = (each.users.weight.detach() for each in (model, moved))
        assert 0.3 < (after - before).norm() / before.norm() < 0.6001
        losses.append(moved.forward(batch).losses.mean())
    assert losses[0] > 1.15 * losses[1]
