import pytest
import torch
from torch import nn

from llmrec import core
from llmrec.models.tables import Table
from llmrec.training.optimizer import RowAdam


def descend(vectors, step, rows=12):
    torch.manual_seed(1)
    for _ in range(6):
        index = torch.randint(rows, (rows // 2,))
        (vectors(index) - 1).square().sum().backward()
        step()


@pytest.mark.parametrize("native", [True, False])
def test_tables_follow_sparse_adam(native):
    table = Table(12, 19, 1.0)
    twin = nn.Embedding.from_pretrained(table.weight.detach().clone(), freeze=False, sparse=True)
    descend(lambda index: table.weight[index], RowAdam(table, 0.1, native).step)
    reference = torch.optim.SparseAdam(twin.parameters(), 0.1)
    descend(twin, lambda: (reference.step(), reference.zero_grad()))
    torch.testing.assert_close(table.weight, twin.weight, rtol=1e-4, atol=1e-4)


def test_other_parameters_follow_adam():
    ours, twin = (nn.ParameterList([torch.zeros(12), torch.tensor(3.0)]) for _ in range(2))
    descend(lambda index: ours[0][index] + ours[1], RowAdam(ours, 0.1, True).step)
    reference = torch.optim.Adam(twin.parameters(), 0.1)
    descend(lambda i: twin[0][i] + twin[1], lambda: (reference.step(), reference.zero_grad()))
    torch.testing.assert_close(list(ours), list(twin), rtol=1e-4, atol=1e-4)


def test_steps_are_the_same_on_any_processor():
    found = []
    for threads, simd in ((1, False), (3, True)):
        torch.manual_seed(0)
        table = Table(20_000, 70, 1.0)
        with core.limits(threads, simd=simd):
            descend(table.weight.__getitem__, RowAdam(table, 0.1, True).step, rows=20_000)
        found.append(table.weight)
    assert torch.equal(*found)
