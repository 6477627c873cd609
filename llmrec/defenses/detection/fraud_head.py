"""The classifier and the loss that LLM4Dec and LoRec share."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

BATCH = 512


def fraud_head(width: int) -> nn.Sequential:
    """From a user's vector to the logit of fraud."""
    return nn.Sequential(
        nn.Linear(width, 128),
        nn.BatchNorm1d(128),
        nn.Dropout(0.1),
        nn.GELU(),
        nn.Linear(128, 1),
        nn.BatchNorm1d(1),
        nn.Flatten(0),
    )


def fraud_loss(logits: Tensor, known: Tensor, entropy: float, weight: float = 1) -> Tensor:
    """Cross-entropy with known fraudsters weighted so, plus that much of the others' entropy."""
    error = binary_cross_entropy_with_logits(
        logits, known.float(), torch.where(known, weight, 1.0), reduction="none"
    )
    doubt = binary_cross_entropy_with_logits(logits, logits.sigmoid(), reduction="none")
    return (error + entropy * ~known * doubt).mean()


def mixed_batches(known: Tensor) -> Iterator[Tensor]:
    """Each row once, in batches of up to ``BATCH`` users and their share of the fraudsters."""
    groups = [(known == side).nonzero().squeeze(1) for side in (False, True)]
    count = max(1, -(-len(groups[0]) // BATCH))
    shuffled = (rows[torch.randperm(len(rows))].tensor_split(count) for rows in groups)
    return map(torch.cat, zip(*shuffled, strict=True))


def optimizer_for(module: nn.Module, rate: float = 0.01) -> torch.optim.Optimizer:
    return torch.optim.AdamW(module.parameters(), rate, weight_decay=5e-4)
