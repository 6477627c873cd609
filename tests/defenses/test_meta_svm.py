import numpy as np

from llmrec.defenses.detection.classic.meta_svm import stack, training_sets

RNG = np.random.default_rng(0)


def test_three_families_give_seven_sets_with_all_the_genuine():
    kinds = np.arange(40) % 4
    sets = training_sets(kinds, RNG)
    assert len({frozenset(kinds[each]) for each in sets}) == len(sets) == 7
    assert all((kinds[each] == 0).sum() == 10 for each in sets)
    assert len({tuple(each) for each in training_sets(kinds % 2, RNG)}) == 5


def test_the_meta_level_believes_the_one_base_model_that_is_right():
    fake = RNG.random(600) < 0.5
    outputs = np.column_stack([2.0 * fake - 1, RNG.choice([-1, 1], (600, 6))])
    assert ((stack(outputs[:300], fake[:300], outputs[300:]) > 0) == fake[300:]).mean() > 0.99
    assert ((outputs.sum(axis=1) > 0) == fake).mean() < 0.75
