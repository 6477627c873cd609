import pytest

from llmrec.defenses.adversarial.atf import AdversarialTensor


def test_both_tag_tables_are_shifted_by_eps_and_uphill(one_pass):
    (trainer, forward), defense = one_pass("pitf:dim=8"), AdversarialTensor()
    defense.eps = 0.01
    shifts = defense.shifts(forward, trainer)
    for name in ("user_tags.weight", "item_tags.weight"):
        assert shifts[name][1:].norm(dim=1).tolist() == pytest.approx([0.01] * 24)
        alone = trainer.network.shifted(forward.batch, {name: shifts[name]})
        assert alone.sum() > forward.losses.sum()
