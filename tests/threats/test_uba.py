import itertools

import numpy as np
import pytest

from llmrec.threats.optimized.uba import UpliftBudget, allocate


@pytest.mark.parametrize("seed", range(20))
def test_the_knapsack_is_the_best_allocation(seed):
    chances, budget = np.random.default_rng(seed).random((4, 4)).cumsum(axis=1), seed % 12
    plans = [plan for plan in itertools.product(range(4), repeat=4) if sum(plan) == budget]
    assert tuple(allocate(chances, budget)) == max(
        plans, key=lambda plan: chances[range(4), plan].sum()
    )


def test_uplift_beats_an_even_split(learned):
    even, shared = learned(UpliftBudget, audience=60)[0]
    assert shared > 1.05 * even
