import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import scaled_dot_product_attention

from llmrec import _core
from llmrec.models.dropout import Dropout
from llmrec.models.sequential.transformer import attend
from llmrec.models.windows import Windows


@given(
    lengths=st.lists(st.integers(1, 12), min_size=1, max_size=5),
    shape=st.sampled_from([(1, 1), (3, 5), (2, 32), (1, 19)]),
    causal=st.booleans(),
    native=st.booleans(),
)
def test_attention_and_its_gradient_are_pytorchs_in_each_window(lengths, shape, causal, native):
    (heads, width), generator = shape, torch.Generator().manual_seed(sum(lengths))
    tokens = torch.randn(sum(lengths), 3 * heads * width, generator=generator, requires_grad=True)
    twin = torch.cat(
        [
            scaled_dot_product_attention(
                *own.view(-1, 3, heads, width).permute(1, 2, 0, 3), is_causal=causal
            ).transpose(0, 1)
            for own in tokens.split(lengths)
        ]
    ).flatten(1)
    found = attend(tokens, Windows(tokens[:, 0], torch.tensor(lengths)), heads, causal, native)
    torch.testing.assert_close(found, twin)
    pull = torch.randn(twin.shape, generator=generator)
    torch.testing.assert_close(*(torch.autograd.grad(out, tokens, pull) for out in (found, twin)))


@pytest.mark.parametrize(
    ("starts", "heads"), [([0, 3], 1), ([0, 3, 2], 1), ([], 1), ([0, 2], 0), ([0, 2], 2**63)]
)
def test_the_kernel_refuses_shapes_that_do_not_fit(starts, heads):
    with pytest.raises(ValueError, match="must"):
        _core.attend((np.zeros((2, 6), np.float32), np.array(starts, np.int64), heads, True))


def test_dropout_zeroes_its_share_anew_each_time_and_only_in_training():
    dropout, ones = Dropout(0.3), torch.ones(200, 50)
    first, second = dropout(ones), dropout(ones)
    assert first.mean() == pytest.approx(1, abs=0.03)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.09, abs=0.02)
    assert torch.equal(dropout.eval()(ones), ones)
