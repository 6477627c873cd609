"""The core's kernels against NumPy, SciPy and implicit.

NumPy and SciPy use one thread here whatever is asked, so also run this with --threads 1.
"""

import argparse

import numpy as np
from implicit.cpu.topk import topk
from numpy.typing import NDArray
from scipy import sparse
from speed.shapes import data_sets
from speed.side_by_side import contest, race

from llmrec import Dataset, core

FEATURES = ("rdma", "wda", "wdma", "meanvar", "lengthvar")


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


def numpy_features(matrix: sparse.csr_array) -> list[NDArray]:
    """The survey's five. The core gives five more in the same pass."""
    items, values, starts = matrix.indices.astype(np.intp), matrix.data, matrix.indptr[:-1]
    lengths, rarity = np.diff(matrix.indptr), 1 / np.bincount(items).clip(1)
    gaps = abs(values - (np.bincount(items, values) * rarity).take(items))
    weights = rarity.take(items)
    weighted = gaps * weights
    wda = np.add.reduceat(weighted, starts)
    wdma = np.add.reduceat(np.multiply(weighted, weights, out=weighted), starts)
    squares = np.square(gaps, out=gaps)
    total = np.add.reduceat(squares, starts)
    squares *= values == np.maximum.reduceat(values, starts).repeat(lengths)
    meanvar = (total - np.maximum.reduceat(squares, starts)) / (lengths - 1).clip(1)
    off = abs(lengths - lengths.mean())
    return [wda / lengths, wda, wdma / lengths, meanvar, off / (off @ off)]


def numpy_overlaps(a: NDArray, b: NDArray, p: float = 0.9) -> NDArray:
    """RBO, Jaccard and TO. Sort each pair of lists by id, with the rank packed in the low bits."""
    k, found = a.shape[1], np.empty((3, len(a)))
    depths, ranks = np.arange(1, k + 1), np.tile(np.arange(k, dtype=np.int32), 2)
    weights = ((1 - p) * p ** (depths - 1) / depths)[::-1].cumsum()[::-1].astype(np.float32)
    for start in range(0, len(a), 2000):  # blocks that stay in the cache
        block = slice(start, start + 2000)
        packed = np.hstack([a[block], b[block]], dtype=np.int32)
        found[2, block] = (packed[:, :k] == packed[:, k, None]).any(axis=1)
        packed <<= 6
        packed |= ranks
        packed.sort(axis=1)
        later = packed[:, 1:]
        shared = (later ^ packed[:, :-1]) < 64
        found[0, block] = np.einsum("ij,ij->i", weights.take(later & 63), shared)
        found[1, block] = shared.sum(axis=1, dtype=np.uint8)
    found[1] /= 2 * k - found[1]
    return found


def numpy_metrics(lists: NDArray, relevant: sparse.csr_array) -> list[NDArray]:
    """SciPy looks each listed item up in its user's row."""
    users, k = lists.shape
    hits = relevant[np.arange(users).repeat(k), lists.ravel()].reshape(users, k)
    gains, wanted = 1 / np.log2(np.arange(k) + 2), np.diff(relevant.indptr)
    counts = hits.sum(axis=1)
    return [hits @ gains / gains.cumsum()[np.minimum(wanted, k) - 1], counts / wanted, counts > 0]


def profiles(data: Dataset, repeats: int) -> None:
    matrix = data.matrix.astype(np.float64)
    runners = {"llmrec": lambda: core.degsim(matrix), "SciPy": lambda: scipy_degsim(matrix)}
    contest(f"DegSim, {data!r}", runners, min(repeats, 2))

    def ours() -> list[NDArray]:
        return list(map(core.profile_features(matrix, degsim=False).get, FEATURES))

    contest("Other features", {"llmrec": ours, "NumPy": lambda: numpy_features(matrix)}, repeats)


def lists(users: int, items: int, repeats: int) -> None:
    rng = np.random.default_rng(0)
    tastes, catalogue = (rng.normal(size=(n, 16)).astype(np.float32) for n in (users, items))
    noisy = (tastes + rng.normal(0, 0.3, tastes.shape).astype(np.float32) for _ in range(3))
    a, b, c = (core.top_k(each, catalogue, 50)[0] for each in noisy)

    def overlaps() -> list[NDArray]:
        return list(map(core.compare_lists(a, b).get, ("rbo", "jaccard", "top_output")))

    runners = {"llmrec": overlaps, "NumPy": lambda: numpy_overlaps(a, b)}
    contest(f"RBO, Jaccard and TO at 50, {users:,} users, {items:,} items", runners, repeats)
    ranked, liked = a[:, :20].copy(), np.sort(c[:, ::5]).ravel().astype(np.int32)
    starts = np.arange(users + 1, dtype=np.int32) * 10
    relevant = sparse.csr_array((np.ones(len(liked), bool), liked, starts), (users, items))
    runners = {
        "llmrec": lambda: list(core.ranking_metrics(ranked, relevant, 20).values()),
        "NumPy": lambda: numpy_metrics(ranked, relevant),
    }
    contest("NDCG, recall and HR at 20", runners, repeats)


def top_k(shape: tuple[int, int], given: argparse.Namespace) -> None:
    rng, repeats = np.random.default_rng(0), min(given.repeats, 3)
    users, items = (rng.normal(size=(n, 64)).astype(np.float32) for n in shape)
    seen = sparse.csr_matrix(sparse.random_array(shape, density=50 / shape[1], rng=rng))
    runners = {
        "llmrec": lambda: core.top_k(users, items, 50, exclude=seen)[1],
        "implicit": lambda: topk(items, users, 50, None, seen, num_threads=given.threads)[1],
    }
    contest(f"Masked top 50, {shape[0]:,} x {shape[1]:,}", runners, repeats)
    blocks, out = np.split(users, len(users) // 250), np.empty((250, len(items)), np.float32)
    bare = {"the product alone": lambda: [np.matmul(each, items.T, out=out) for each in blocks]}
    race("The same", {"llmrec": runners["llmrec"]} | bare, repeats)


def run(given: argparse.Namespace) -> None:
    for data in data_sets(given):
        profiles(data, given.repeats)
    for shape in (10_000, 3700), (100_000, 20_000):
        lists(*shape, given.repeats)
    for shape in (6000, 3700), (20_000, 50_000):
        top_k(shape, given)
