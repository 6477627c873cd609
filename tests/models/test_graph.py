import torch
from hypothesis import given
from hypothesis import strategies as st

from llmrec.models.graph import Edges


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=12))
def test_sparse_operations_equal_their_dense_forms_with_gradients(pairs):
    torch.manual_seed(0)
    targets, sources = torch.tensor(pairs).T
    edges, shapes = Edges(targets, sources, (4, 5)), [(4, 3), (5, 3), (len(pairs),)]
    a, b, weights = inputs = [torch.randn(each, requires_grad=True) for each in shapes]
    dense = torch.zeros(4, 5).index_put((targets, sources), weights, accumulate=True)
    ours = edges.spread(b, weights), edges.spread(a, weights, True), edges.dots(a, b)
    plain = dense @ b, dense.T @ a, (a[targets] * b[sources]).sum(1)
    torch.testing.assert_close(ours, plain)
    slopes = [
        torch.autograd.grad(sum(x.sin().sum() for x in each), inputs) for each in (ours, plain)
    ]
    torch.testing.assert_close(*slopes, atol=1e-4, rtol=1e-4)
