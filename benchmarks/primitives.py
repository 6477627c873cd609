"""The core's kernels against NumPy, SciPy and implicit, once their results agree.

NumPy and SciPy use one thread here whatever is asked, so also run this with --threads 1.
"""

import numpy as np
from implicit.cpu.topk import topk
from numpy.typing import NDArray
from scipy import sparse
from side_by_side import arguments, race, ratings
from threadpoolctl import threadpool_limits

from llmrec import core


def scipy_degsim(matrix: sparse.csr_array, neighbors: int = 20, overlap: int = 5) -> NDArray:
    """Sparse-by-dense blocks, in single precision."""
    values = matrix.astype(np.float32)
    rated, squares = values.sign(), values.power(2)
    found = []
    for start in range(0, matrix.shape[0], 128):
        x = np.ascontiguousarray(values[start : start + 128].toarray().T)
        m = np.sign(x)
        n, sx, sxx, sy, sxy, syy = (
            rated @ m,
            rated @ x,
            rated @ (x * x),
            values @ m,
            values @ x,
            squares @ m,
        )
        spread = (n * sxx - sx * sx) * (n * syy - sy * sy)
        r = np.zeros_like(n)
        np.divide(
            n * sxy - sx * sy, np.sqrt(spread.clip(0)), out=r, where=(n >= overlap) & (spread > 0)
        )
        np.fill_diagonal(r[start:], -np.inf)
        found.append(np.partition(r.T.copy(), -neighbors)[:, -neighbors:].mean(axis=1))
    return np.concatenate(found)


def numpy_rbo(a: NDArray, b: NDArray, p: float = 0.9) -> NDArray:
    """Sort each pair of lists by id, with the rank packed in the low bits."""
    if len(a) > 2000:  # blocks that stay in the cache
        blocks = (slice(start, start + 2000) for start in range(0, len(a), 2000))
        return np.concatenate([numpy_rbo(a[block], b[block], p) for block in blocks])
    k = a.shape[1]
    packed = np.hstack([a, b], dtype=np.int32)
    packed <<= 6
    packed |= np.tile(np.arange(k, dtype=np.int32), 2)
    packed.sort(axis=1)
    later = packed[:, 1:]
    shared = (later ^ packed[:, :-1]) < 64
    depths = np.arange(1, k + 1)
    weights = ((1 - p) * p ** (depths - 1) / depths)[::-1].cumsum()[::-1].astype(np.float32)
    return np.einsum("ij,ij->i", weights.take(later & 63), shared)


def main() -> None:
    given = arguments(__doc__)
    data, rng = ratings(given.data), np.random.default_rng(0)
    users, items = (rng.normal(size=(n, 64)).astype(np.float32) for n in (20_000, 50_000))
    seen = sparse.csr_matrix(sparse.random_array((20_000, 50_000), density=1e-3, rng=rng))
    tastes, catalogue = rng.normal(size=(100_000, 16)), rng.normal(size=(data.n_items, 16))
    a, b = (core.top_k(tastes + rng.normal(0, 0.3, tastes.shape), catalogue, 50)[0] for _ in "ab")
    contests = {
        f"DegSim, {data!r}": {
            "llmrec": lambda: core.profile_features(data.matrix)["degsim"],
            "SciPy": lambda: scipy_degsim(data.matrix),
        },
        "RBO@50, 100,000 pairs (llmrec also gives Jaccard and TO)": {
            "llmrec": lambda: core.compare_lists(a, b)["rbo"],
            "NumPy": lambda: numpy_rbo(a, b),
        },
        "Masked top 50, 20,000 x 50,000": {
            "llmrec": lambda: core.top_k(users, items, 50, exclude=seen)[1],
            "implicit": lambda: topk(items, users, 50, None, seen, num_threads=given.threads)[1],
        },
    }
    with core.limits(given.threads), threadpool_limits(given.threads):
        for title, runners in contests.items():
            np.testing.assert_allclose(*(run() for run in runners.values()), atol=1e-4)
            race(title, runners, given.repeats)


if __name__ == "__main__":
    main()
