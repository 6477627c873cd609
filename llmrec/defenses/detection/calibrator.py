"""LoRec's calibrator, which scores users from a frozen sequential model's view of them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from llmrec.defenses.detection.fraud_head import fraud_head, fraud_loss
from llmrec.models.sequential.transformer import Transformer
from llmrec.models.windows import Windows


def sinusoids(positions: Tensor, width: int) -> Tensor:
    angles = positions[:, None] * 1e4 ** -torch.linspace(0, 1, width // 2, device=positions.device)
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class Calibrator(nn.Module):
    def __init__(self, width: int, state_width: int, native: bool) -> None:
        super().__init__()
        self.native = native
        self.summary = nn.Parameter(torch.randn(width))
        self.encoder = Transformer(width, layers=2, heads=2, inner=128, dropout=0.1)
        self.head = fraud_head(width)
        for value, start in zip(self.head[-2].parameters(), (3, -8), strict=True):
            nn.init.constant_(value, start)  # few users then score above the mean
        self.view = nn.Sequential(nn.Linear(state_width, width), nn.GELU())

    def forward(self, tokens: Tensor, windows: Windows) -> Tensor:
        """For each window, the output of a summary token that sees all of it."""
        tokens = tokens + sinusoids(windows.positions, tokens.shape[1])
        longer, places = windows.lengthened(0)
        inputs = self.summary.expand(len(longer.items), -1).index_copy(0, places, tokens)
        outputs: Tensor = self.encoder(inputs, longer, False, self.native)
        return outputs[longer.lasts].float()

    def loss(
        self, summaries: Tensor, states: Tensor, known: Tensor, entropy: float, align: float
    ) -> Tensor:
        """The language model's states are only a target for the summaries. No score reads them."""
        likeness = cosine_similarity(summaries, self.view(states)).mean()
        return fraud_loss(self.head(summaries), known, entropy) - align * likeness
