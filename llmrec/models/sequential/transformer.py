"""A Transformer over windows of uneven length."""

from typing import Any

import torch
from torch import Tensor, nn

from llmrec import _core
from llmrec.models.dropout import Dropout
from llmrec.models.tables import refuse_second_derivatives
from llmrec.models.windows import Windows


def attend(
    tokens: Tensor,
    windows: Windows,
    heads: int,
    causal: bool,
    native: bool,
    gates: Tensor | None = None,
) -> Tensor:
    """Softmax attention within each window. A row of ``tokens`` is a query, a key and a value.

    ``gates`` multiplies the weight with which each position reads each other one.
    """
    if native and gates is None:
        mixed: Tensor = _NativeAttention.apply(tokens.float(), windows.starts, heads, causal)
        return mixed
    queries, keys, values = (
        windows.padded(tokens).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    )
    places = torch.arange(keys.shape[2], device=tokens.device)
    hidden = places > places[:, None] if causal else places >= windows.lengths.view(-1, 1, 1, 1)
    logits = (queries @ keys.mT * keys.shape[-1] ** -0.5).masked_fill(hidden, -torch.inf)
    weights = logits.softmax(-1)
    mixed = (weights if gates is None else weights * gates[: len(places), : len(places)]) @ values
    return mixed[windows.owners, :, windows.positions].flatten(1)


class _NativeAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tokens: Tensor, starts: Tensor, heads: int, causal: bool) -> Tensor:
        ctx.tokens = tokens.detach().contiguous().numpy(), starts.numpy(), heads, causal
        return torch.from_numpy(_core.attend(ctx.tokens))

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        refuse_second_derivatives()
        gradient = _core.attend_backward(ctx.tokens, upstream.contiguous().numpy())
        return torch.from_numpy(gradient), None, None, None


class Block(nn.Module):
    """Attention and a feed-forward layer, each with a norm before it and a path around it."""

    def __init__(self, dim: int, heads: int, inner: int, dropout: Dropout) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.gates: Tensor | None = None
        self.project = nn.Sequential(nn.LayerNorm(dim), nn.Linear(dim, 3 * dim))
        self.merge = nn.Linear(dim, dim)
        self.feed = nn.Sequential(
            nn.LayerNorm(dim), nn.Linear(dim, inner), nn.GELU(), nn.Linear(inner, dim)
        )
        for value in (*self.merge.parameters(), *self.feed[-1].parameters()):
            nn.init.zeros_(value)  # it starts as the identity

    def forward(self, states: Tensor, windows: Windows, causal: bool, native: bool) -> Tensor:
        mixed = attend(self.project(states), windows, self.heads, causal, native, self.gates)
        states = states + self.dropout(self.merge(mixed))
        return torch.add(states, self.dropout(self.feed(states)))


class Transformer(nn.Module):
    def __init__(self, dim: int, layers: int, heads: int, inner: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.blocks = nn.ModuleList(Block(dim, heads, inner, self.dropout) for _ in range(layers))
        self.norm = nn.LayerNorm(dim)
        nn.init.constant_(self.norm.weight, 0.3)  # about as long as a trained item's vector

    def forward(self, vectors: Tensor, windows: Windows, causal: bool, native: bool) -> Tensor:
        states = self.dropout(vectors)
        for block in self.blocks:
            states = block(states, windows, causal, native)
        normalised: Tensor = self.norm(states)
        return normalised
