import torch

from llmrec.threats.optimized.clear import Clear, concentration


def test_the_rank_loss_is_what_helps(learned, monkeypatch):
    progress, _ = learned(Clear)
    assert progress[-1] > 1.2 * progress[0]
    monkeypatch.setattr(
        "llmrec.threats.optimized.clear.rank_loss", lambda arena, items: 0 * items.sum()
    )
    assert learned(Clear)[0][-1] < progress[-1] / 1.1


def test_the_dispersion_loss_flattens_the_spectrum_and_changes_the_fakes(learned):
    def leading(vectors):
        values = torch.linalg.svdvals(vectors.detach())
        return values[0] / values.sum()

    torch.manual_seed(0)
    vectors = (torch.randn(50, 4) * torch.tensor([5, 1, 1, 1])).requires_grad_()
    (slope,) = torch.autograd.grad(concentration(vectors), vectors)
    assert leading(vectors - 100 * slope) < leading(vectors) - 0.01
    first, second = (learned(Clear, dispersion=weight)[0][-1] for weight in (0, 10))
    assert first != second
