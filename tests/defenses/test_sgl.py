import pytest
import torch

from llmrec.defenses.self_supervised.sgl import SelfSupervisedGraph


@pytest.mark.parametrize(("view", "draws"), [("edges", 1), ("walk", 3)])
def test_every_view_keeps_its_own_nine_tenths(view, draws, trainer):
    made, defense, seen = trainer("lightgcn:dim=8"), SelfSupervisedGraph(view=view), []
    for _ in range(2):
        defense.renew(made.network, made)
        seen += [each > 0 for own in defense.views for each in own]
    assert {int(each.sum()) for each in seen} == {2 * int(0.9 * made.data.matrix.nnz)}
    assert len(torch.stack(seen).unique(dim=0)) == 4 * draws


def test_users_outside_the_batch_get_a_gradient(one_pass):
    (made, forward), defense = (
        one_pass("lightgcn:dim=8,layers=1"),
        SelfSupervisedGraph(view="nodes"),
    )
    defense.renew(made.network, made)
    few = made.network.forward(forward.batch.take(torch.arange(3)))
    (slope,) = torch.autograd.grad(defense.contrast(few, made.network), made.network.users.weight)
    assert slope.any(dim=1).all()
