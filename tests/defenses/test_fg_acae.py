import pytest
import torch

from llmrec.defenses.adversarial.fg_acae import FineGrained


def test_each_site_has_its_own_size(one_pass):
    trainer, forward = one_pass("cae-mixer:dim=8")
    usual, other = FineGrained(), FineGrained(users=5)
    usual.eps = other.eps = 0.1
    first, second = (each.shifts(forward, trainer) for each in (usual, other))
    assert [each.norm() for each in first.values()] == pytest.approx([0.1, 0.1, 0.2, 0.2, 0.2])
    assert second["users.weight"].norm() == pytest.approx(0.5)
    assert [name for name in first if not torch.equal(first[name], second[name])] == [
        "users.weight"
    ]
