from collections.abc import Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Sampler",
    "adam_rows",
    "attend",
    "attend_backward",
    "candidate_scores",
    "certify_fm",
    "compare_lists",
    "configuration",
    "configure",
    "degree_features",
    "degsim",
    "pair_lifts",
    "peers",
    "pick",
    "profile_features",
    "ranking_metrics",
    "top_k",
    "triple_backward",
    "triple_products",
    "worst_flips",
]

_Singles: TypeAlias = NDArray[np.float32]
_Doubles: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.int64]
_Sparse: TypeAlias = tuple[_Indices, NDArray[np.int32], int]
_Gather: TypeAlias = tuple[_Singles, _Singles, _Indices, _Indices, _Indices]
_Tokens: TypeAlias = tuple[_Singles, _Indices, int, bool]
_Sink: TypeAlias = tuple[_Singles, NDArray[np.bool_]]
_Problem: TypeAlias = tuple[float, _Doubles, _Doubles, _Sparse, _Indices, bool, int]

def configure(threads: int, simd: bool) -> None: ...
def configuration() -> tuple[int, bool]: ...
def top_k(
    users: NDArray[Any], items: NDArray[Any], k: int, exclude: _Sparse | None
) -> tuple[_Indices, NDArray[np.floating[Any]]]: ...
def compare_lists(
    clean: NDArray[Any], perturbed: NDArray[Any], p: float
) -> dict[str, _Doubles]: ...
def ranking_metrics(lists: NDArray[Any], relevant: _Sparse, k: int) -> dict[str, _Doubles]: ...
def profile_features(pattern: _Sparse, values: _Doubles) -> dict[str, _Doubles]: ...
def degsim(
    pattern: _Sparse,
    values: _Doubles,
    neighbors: int,
    min_overlap: int,
    full_overlap: int,
    cosine: bool,
) -> _Doubles: ...
def degree_features(pattern: _Sparse, values: _Doubles) -> dict[str, _Doubles]: ...
def peers(
    pattern: _Sparse, weights: _Doubles, counted: int, k: int
) -> tuple[_Indices, _Doubles]: ...
def pair_lifts(pattern: _Sparse, counted: int, tight: float) -> dict[str, _Doubles]: ...
def certify_fm(
    problem: _Problem, method: str, nodes: int
) -> tuple[NDArray[np.int8], _Indices, _Indices, _Doubles]: ...
def worst_flips(problem: _Problem, upward: NDArray[np.bool_], nodes: int) -> _Indices: ...
def triple_products(gather: _Gather) -> list[_Singles]: ...
def triple_backward(
    gather: _Gather, upstream: Sequence[_Singles], users: _Sink, items: _Sink
) -> None: ...
def candidate_scores(
    user_table: _Singles, item_table: _Singles, users: _Indices, items: _Indices
) -> _Singles: ...
def pick(weights: _Singles, lots: _Singles) -> _Indices: ...
def attend(tokens: _Tokens) -> _Singles: ...
def attend_backward(tokens: _Tokens, upstream: _Singles) -> _Singles: ...
def adam_rows(
    table: _Singles,
    gradient: _Sink,
    moments: _Singles,
    rate: float,
    betas: tuple[float, float],
    epsilon: float,
) -> None: ...

@final
class Sampler:
    def __new__(cls, seen: _Sparse) -> Sampler: ...
    def negatives(self, users: _Indices, seed: int) -> _Indices: ...
    def positives(self, users: _Indices, k: int, seed: int) -> _Indices: ...
