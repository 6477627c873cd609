import pytest

from llmrec.threats.heuristic.love_hate import LoveHate


@pytest.mark.parametrize(("goal", "target", "filler"), [("nuke", 1, 5), ("push", 5, 1)])
def test_fillers_and_targets_are_at_opposite_ends(rated, fillers, goal, target, filler):
    made = LoveHate(size=0.1, goal=goal).perturb(rated, 0)
    assert set(made.data.matrix[rated.n_users :][:, made.targets].data) == {target}
    assert set(fillers(LoveHate(size=0.1, goal=goal))["rating"]) == {filler}
