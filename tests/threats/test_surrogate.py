import numpy as np
import pytest
import torch

from llmrec.threats.optimized.aia import AdversarialInjection
from llmrec.threats.optimized.poisonrec import PoisonRec
from llmrec.threats.optimized.surrogate import WEIGHT, Surrogate


def test_retraining_solves_the_items_least_squares_with_the_fakes(surrogate):
    profiles = surrogate.brief.templates()
    arena = surrogate.arena(profiles)
    chosen, values = arena.encode(profiles)
    fakes = torch.randn(len(profiles), 4, generator=torch.Generator().manual_seed(0))
    users = np.vstack([surrogate.users, fakes])
    wanted = np.vstack([surrogate.by_user[:, arena.columns].toarray(), chosen * values])
    for column, found in enumerate(arena.items_for(chosen, values, fakes)):
        weighted = users.T * np.where(wanted[:, column] > 0, WEIGHT, 1)
        expected = np.linalg.solve(weighted @ users + 10 * np.eye(4), weighted @ wanted[:, column])
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("argument", [0, 1])
def test_the_gradient_through_retraining_is_that_of_finite_differences(surrogate, argument):
    profiles = surrogate.brief.templates()
    arena = surrogate.arena(profiles)
    inputs = [each.requires_grad_() for each in arena.encode(profiles)]
    (slope,) = torch.autograd.grad(arena.scores(arena.retrain(*inputs)).mean(), inputs[argument])
    step, ends = 0.005 * slope / slope.abs().max(), []
    for sign in (1, -1):
        moved = [each + sign * step * (n == argument) for n, each in enumerate(inputs)]
        ends.append(arena.scores(arena.retrain(*moved)).mean().item())
    assert ends[0] - ends[1] == pytest.approx(2 * (slope * step).sum().item(), rel=0.02)


def test_the_best_proposal_is_kept(learned, shop):
    progress, profiles = learned(PoisonRec, rounds=1)
    again = Surrogate(PoisonRec(size=0.05, targets=1).brief(shop, 0), 8, 10, rated=False)
    assert again.judge(profiles) == pytest.approx(progress.max())
    assert progress[-1] < progress.max()


@pytest.mark.parametrize("goal", ["nuke", "degrade"])
def test_learning_serves_the_other_goals_too(learned, goal):
    progress, _ = learned(AdversarialInjection, goal=goal, rounds=8)
    assert progress[-1] > progress[0] + 0.03 * abs(progress[0])
