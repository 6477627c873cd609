"""Whether half precision pays on this machine."""

from functools import cache

import torch


@cache
def fast_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 in hardware. Where it does not, float32 is faster."""
    return bool(torch.cpu._is_avx512_bf16_supported())
