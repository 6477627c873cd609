"""The compiled core, for NumPy arrays and SciPy sparse matrices. It does not load PyTorch.

Every function releases the GIL and raises ``ValueError`` on bad input. Results are the same at any
number of threads, with or without vector instructions.
"""

from llmrec.core.fm import Certificates, certify_fm, worst_flips
from llmrec.core.lists import compare_lists, ranking_metrics, top_k
from llmrec.core.overlaps import pair_lifts, peers
from llmrec.core.profiles import degree_features, degsim, profile_features
from llmrec.core.runtime import limits
from llmrec.core.sampling import Sampler

__all__ = [
    "Certificates",
    "Sampler",
    "certify_fm",
    "compare_lists",
    "degree_features",
    "degsim",
    "limits",
    "pair_lifts",
    "peers",
    "profile_features",
    "ranking_metrics",
    "top_k",
    "worst_flips",
]
