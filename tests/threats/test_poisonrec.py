import pytest
import torch

from llmrec.threats.optimized.poisonrec import PoisonRec, TreePolicy


@pytest.mark.parametrize(
    ("reward", "learns"),
    [(lambda drawn: (drawn < 8).sum(1), True), (lambda drawn: drawn[:, 0] * 0, False)],
)
def test_rewarded_items_become_likelier(reward, learns):
    torch.manual_seed(0)
    policy = TreePolicy(50)
    before = policy().exp()[:8].sum()
    for _ in range(10):
        drawn = torch.stack([policy.draw(4) for _ in range(8)])
        policy.learn(drawn, torch.ones(4), reward(drawn).float())
    after = policy().exp()[:8].sum()
    assert after > 3 * before if learns else after == before


def test_later_episodes_earn_more(learned):
    progress, _ = learned(PoisonRec)
    assert progress[-16:].mean() > 1.1 * progress[:16].mean()
