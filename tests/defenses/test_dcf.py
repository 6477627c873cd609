import torch

from llmrec.defenses.purification.dcf import DoubleCorrection, Ledger

ROWS = torch.arange(2)


def ledger_of(history):
    ledger = Ledger(2, 3, "cpu")
    for losses in history:
        ledger.turn()
        ledger.enter(ROWS, torch.tensor(losses))
    return ledger


def test_a_loss_that_stays_high_ranks_above_one_spike_and_old_ones_are_forgotten():
    history = [(2.0, 0.1), (2.0, 0.1), (2.0, 3.0)]
    steady, spike = found = ledger_of(history).bounds(ROWS, 3, 0)
    assert steady > spike
    torch.testing.assert_close(ledger_of([(0.0, 50.0)] * 4 + history).bounds(ROWS, 7, 0), found)


def test_a_pair_that_was_rarely_kept_has_the_lower_bound():
    ledger = ledger_of([(1.0, 1.0)])
    ledger.keep(ROWS, torch.tensor([0.0, 3.0]))
    rare, usual = ledger.bounds(ROWS, 1, 0.1)
    assert rare < usual


def test_the_worst_pairs_are_pushed_down_and_the_next_worst_ignored(one_pass):
    (trainer, forward), defense = one_pass("mf:dim=8"), DoubleCorrection(drop=0.2, relabel=0.5)
    defense.train(trainer, lambda: 0)
    trainer.epoch = 100
    total = defense.wrap_loss(forward.losses, forward, trainer).sum()
    (slopes,) = torch.autograd.grad(total, forward.scores()[0])
    shares = torch.bincount(slopes.sign().long() + 1) / len(slopes)
    torch.testing.assert_close(shares, torch.tensor([0.8, 0.1, 0.1]), atol=0.002, rtol=0)
