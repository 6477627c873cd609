import pytest
import torch

from llmrec.defenses.self_supervised.cdae import CollaborativeDenoising


def test_hidden_items_stay_targets_and_the_rest_are_scaled_up(one_pass):
    (made, forward), defense = one_pass("cae:dim=8"), CollaborativeDenoising(corruption=0.75)
    defense.pretrain(made)
    first, second = (defense.choose_samples(forward.batch, made).given for _ in "ab")
    rows = forward.batch.given["rows"]
    assert torch.equal(first["rows"], rows)
    assert first["inputs"].unique().tolist() == [0, 4]
    assert not first["inputs"][rows == 0].any()
    assert first["inputs"].sum() / rows.sum() == pytest.approx(1, abs=0.15)
    assert not torch.equal(first["inputs"], second["inputs"])
