import numpy as np
import torch

from llmrec.defenses.detection.classic.action_sequence import Watcher, roll_out


def test_it_tells_orders_apart_and_ignores_padding():
    torch.manual_seed(0)
    backward = torch.arange(200) % 2 == 1
    steps = torch.randn(200, 1, 2) + torch.linspace(-1, 1, 5)[:, None]
    actions = torch.cat(
        [torch.where(backward[:, None, None], steps.flip(1), steps), torch.randn(200, 2, 2)], 1
    )
    watcher, lengths = Watcher(2, 8), torch.full((200,), 5)
    before = watcher.attention[0].weight.clone()
    watcher.learn(actions, lengths, backward, 80)
    assert ((watcher(actions, lengths) > 0) == backward).float().mean() > 0.95
    assert torch.allclose(watcher(actions, lengths), watcher(actions[:, :5], lengths), atol=1e-5)
    weights = watcher.attend(actions, lengths)[1]
    assert torch.allclose(weights[:, :5].sum(1), torch.ones(200))
    assert (watcher.attention[0].weight - before).abs().max() > 0.05


def test_a_crafted_state_changes_what_the_agent_does(shop):
    items = np.random.default_rng(0).normal(size=(shop.n_items, 8)).astype(np.float32)
    (clean, lengths), (crafted, _) = (roll_out(shop, items, eps) for eps in (0, 0.3))
    assert lengths.tolist() == shop.lengths.clip(max=12).tolist()
    assert (clean * crafted).sum() < 0.9 * clean.square().sum()
