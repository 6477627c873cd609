"""Greedy certification of a factorization machine against two NumPy versions.

The plain version evaluates the gain of every flip as the formula stands. The tuned one folds it
into one single-precision matrix product for each block that fits the cache, and drops instances
as soon as they flip.
"""

import argparse

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from speed.side_by_side import contest

from llmrec import core

BUDGET, ACTIVE, FACTORS = 3, 12, 16


def start(w0: float, w: NDArray, V: NDArray, X: sparse.csr_array) -> tuple[NDArray, ...]:
    sums, own = X @ V, np.einsum("ij,ij->i", V, V)
    scores = w0 + X @ (w - own / 2) + np.square(sums).sum(1) / 2
    return sums, own, np.where(scores > 0, -1.0, 1.0), -abs(scores)


def plain(w0: float, w: NDArray, V: NDArray, X: sparse.csr_array) -> NDArray:
    sums, own, signs, margins = start(w0, w, V, X)
    flipped = np.zeros(X.shape[0], bool)
    for first in range(0, X.shape[0], 128):
        block = slice(first, first + 128)
        x = X[block].toarray()
        rows, used = np.arange(len(x)), np.zeros(x.shape, bool)
        for _ in range(BUDGET):
            gains = signs[block, None] * (1 - 2 * x) * (w + sums[block] @ V.T - x * own)
            best = np.where(used, -np.inf, gains).argmax(1)
            margins[block] += gains[rows, best]
            sums[block] += (1 - 2 * x[rows, best])[:, None] * V[best]
            used[rows, best] = True
            flipped[block] |= margins[block] > 0
    return flipped


def tuned(w0: float, w: NDArray, V: NDArray, X: sparse.csr_array) -> NDArray:
    sums, own, signs, margins = start(w0, w, V, X)
    table = np.vstack([V.T, w], dtype=np.float32)
    active, used = X.indices.reshape(-1, ACTIVE), np.empty((X.shape[0], BUDGET), int)
    size, left = max(32, 2**18 // len(w)), np.arange(X.shape[0])
    buffer = np.empty((size, len(w)), np.float32)
    for step in range(BUDGET):
        queries = (np.column_stack([sums, np.ones(len(sums))]) * signs[:, None]).astype(np.float32)
        for first in range(0, len(left), size):
            block = left[first : first + size]
            rows, on = np.arange(len(block))[:, None], active[block]
            gains = np.matmul(queries[block], table, out=buffer[: len(block)])
            gains[rows, on] = signs[block, None] * own[on] - gains[rows, on]
            gains[rows, used[block, :step]] = -np.inf
            used[block, step] = gains.argmax(1)
        best = used[left, step]
        off = (active[left] == best[:, None]).any(1)
        worth = w[best] + np.einsum("ij,ij->i", sums[left], V[best])
        margins[left] += signs[left] * np.where(off, own[best] - worth, worth)
        sums[left] += np.where(off, -1, 1)[:, None] * V[best]
        left = left[margins[left] <= 0]
    return margins > 0


def certify(features: int, instances: int, spread: float, repeats: int) -> None:
    """``spread`` is that of the logarithm of the features' sizes, which differ once trained."""
    rng = np.random.default_rng(0)
    sizes = 0.1 * rng.lognormal(0, spread, (features, 1))
    w, V = sizes[:, 0] * rng.normal(size=features), sizes * rng.normal(size=(features, FACTORS))
    active = np.sort([rng.choice(features, ACTIVE, replace=False) for _ in range(instances)])
    starts = np.arange(instances + 1) * ACTIVE
    X = sparse.csr_array((np.ones(active.size), active.ravel(), starts), (instances, features))
    low, high = 0.0, 100.0
    for _ in range(20):  # a bias at which half of the instances flip
        w0 = (low + high) / 2
        few = core.certify_fm(w0, w, V, X[:200], BUDGET, method="greedy").status.mean() > -0.5
        low, high = (low, w0) if few else (w0, high)
    runners = {
        "llmrec": lambda: core.certify_fm(w0, w, V, X, BUDGET, method="greedy").status == -1,
        "NumPy, plain": lambda: plain(w0, w, V, X),
        "NumPy, tuned": lambda: tuned(w0, w, V, X),
    }
    contest(f"{features:,} features, {instances:,} instances, spread {spread}", runners, repeats)


def run(given: argparse.Namespace) -> None:
    for spread in (0, 0.3):
        certify(5000, 10_000, spread, min(given.repeats, 2))
        certify(100_000, 1000, spread, min(given.repeats, 2))
