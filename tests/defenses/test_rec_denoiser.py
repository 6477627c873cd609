import pytest
import torch

from llmrec.defenses.regularization.rec_denoiser import (
    AttentionDenoiser,
    jacobian_squares,
    served_gates,
)


def test_a_closed_entry_is_not_attended_to(one_pass):
    (made, forward), defense = one_pass("sasrec:dim=8"), AttentionDenoiser()
    defense.prepare(made)
    windows, network = forward.batch.windows, made.network
    other = type(windows)(windows.items.where(windows.positions > 0, 0), windows.lengths)
    for logit, ignored in (0.1, False), (0, True):
        defense.masks[0].data[:, :, 0] = logit
        defense.gate(served_gates(defense.masks[0]) * (torch.arange(51) == 0))
        first, second = (network.encode(each)[windows.positions > 0] for each in (windows, other))
        assert torch.equal(first, second) == ignored


def test_a_linear_maps_penalty_is_its_squared_norm():
    rows, weights = torch.zeros(20_000, 3, requires_grad=True), torch.randn(3, 3)
    found = jacobian_squares(rows, rows @ weights)
    assert found.item() == pytest.approx(weights.square().sum().item(), rel=0.05)


def test_sparsity_closes_entries_of_the_served_masks(fit):
    model, _ = fit(
        "rec-denoiser:sparsity=100,interval=1,epochs=30", "sasrec:dim=8,epochs=30,patience=1"
    )
    gates = model.encoder.blocks[0].gates
    assert gates.max() < torch.tensor(2.0).sigmoid() + 0.1
    assert gates.mean() < 0.87
