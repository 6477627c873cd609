"""Bring callers' arrays to the types that the kernels take, copying only when needed."""

import copy
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse

SparseMatrix: TypeAlias = "sparse.sparray[Any, Any] | sparse.spmatrix[Any]"
Pattern: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int32], int]


def whole(name: str, value: object, least: int, bits: int = 31) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if int(value) >> bits:
        raise ValueError(f"{name} must be below 2^{bits}, not {value}")
    return int(value)


def dense(name: str, value: ArrayLike, dimensions: int, *, integers: bool = False) -> NDArray[Any]:
    array = np.asarray(value)
    if array.ndim != dimensions:
        raise ValueError(f"{name} must be a dense {dimensions}-D array, not of shape {array.shape}")
    if array.size and array.dtype.kind not in ("iu" if integers else "biuf"):
        wanted = "integers" if integers else "real numbers"
        raise ValueError(f"{name} must hold {wanted}, not {array.dtype}")
    if integers and array.dtype == np.uint64 and array.max(initial=0) >> 63:
        raise ValueError(f"{name} must hold integers below 2^63")
    return array


def packed(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    return np.require(array, dtype, ["C", "A", "E"])


def alike(arrays: list[NDArray[Any]], narrow: DTypeLike, wide: DTypeLike) -> list[NDArray[Any]]:
    """The arrays in one type: the narrow one if it holds them all exactly."""
    fits = all(np.can_cast(array.dtype, narrow) for array in arrays)
    return [packed(array, narrow if fits else wide) for array in arrays]


def check_sparse(name: str, matrix: Any) -> None:
    """SciPy's own routines trust their indices, and crash on bad ones."""
    if hasattr(matrix, "check_format"):
        try:
            copy.copy(matrix).check_format(full_check=True)
        except ValueError as error:
            raise ValueError(f"{name} is malformed: {error}") from error


def compressed(name: str, value: SparseMatrix) -> tuple[Pattern, NDArray[Any]]:
    """The pattern and the values of a sparse matrix, with duplicates summed as SciPy does."""
    if not sparse.issparse(value) or getattr(value, "ndim", 0) != 2:
        raise ValueError(f"{name} must be a 2-D SciPy sparse matrix, not {type(value).__name__}")
    matrix: Any = copy.copy(value)
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {matrix.dtype}")
    whole(f"the number of columns of {name}", matrix.shape[1], 0)
    check_sparse(name, matrix)
    matrix = matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    starts, indices = packed(matrix.indptr, np.int64), packed(matrix.indices, np.int32)
    return (starts, indices, matrix.shape[1]), matrix.data
