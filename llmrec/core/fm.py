"""Proofs that a few changed features cannot change a factorization machine's class."""

from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from llmrec import _core
from llmrec.core._arrays import Pattern, SparseMatrix, compressed, dense, packed, whole

Procedure: TypeAlias = Literal["greedy", "bound", "exact"]
#: The most sets of changes that ``exact`` scores for one instance at one budget.
NODES = 10_000_000


class Certificates(NamedTuple):
    """A row for each instance."""

    #: 1 if no allowed change within the budget alters the class, -1 if one does, 0 if undecided.
    status: NDArray[np.int8]
    #: Where the status is -1, the features whose toggling alters the class. Padded with -1.
    flips: NDArray[np.int64]
    #: The most changes, up to the budget, that the instance is proved to withstand.
    radius: NDArray[np.int64]
    #: The score before any change. The class is positive above 0.
    scores: NDArray[np.float64]


def certify_fm(
    w0: float,
    w: ArrayLike,
    V: ArrayLike,
    X: "ArrayLike | SparseMatrix",
    budget: int,
    *,
    mutable: ArrayLike | None = None,
    method: Procedure = "exact",
    fields: ArrayLike | None = None,
    nodes: int = NODES,
) -> Certificates:
    """Whether ``budget`` changes can alter the class of each row of the binary matrix ``X``.

    The score is ``w0 + w.x + sum(V[j].V[l] x[j] x[l] for j < l)``. A change flips one feature.
    With ``fields``, which numbers each feature's one-hot field (-1 for none), it replaces one
    field's value, or gives an empty field one. ``mutable`` is a mask or a list of the features
    that may change; by default all may.

    ``greedy`` only refutes, and ``bound`` only proves. ``exact`` does both by branch and bound, and
    gives a shortest counter-example. It leaves an instance undecided after ``nodes`` sets of
    changes, or if a score is so near 0 that rounding in float64 could have decided its class.
    """
    if not isinstance(method, str) or method not in get_args(Procedure):
        raise ValueError(f"method must be 'greedy', 'bound' or 'exact', not {method!r}")
    problem = _problem(w0, w, V, X, budget, mutable, fields)
    return Certificates(*_core.certify_fm(problem, method, whole("nodes", nodes, 0, 63)))


def worst_flips(
    w: ArrayLike,
    V: ArrayLike,
    X: "ArrayLike | SparseMatrix",
    budget: int,
    upward: ArrayLike,
    *,
    mutable: ArrayLike | None = None,
    fields: ArrayLike | None = None,
    nodes: int = NODES,
) -> NDArray[np.int64]:
    """For each row, the features whose toggling most raises its score, or if not ``upward`` most
    lowers it. The search starts from the greedy choice, and keeps its best after ``nodes`` sets.
    """
    problem = _problem(0, w, V, X, budget, mutable, fields)
    directions = packed(dense("upward", upward, 1), np.bool_)
    return _core.worst_flips(problem, directions, whole("nodes", nodes, 0, 63))


def _problem(
    w0: Any, w: ArrayLike, V: ArrayLike, X: Any, budget: int, mutable: Any, fields: Any
) -> "_core._Problem":
    bias = dense("w0", np.ravel(w0), 1)
    if bias.size != 1:
        raise ValueError(f"w0 must be one number, not {bias.size}")
    linear, factors = packed(dense("w", w, 1), np.float64), packed(dense("V", V, 2), np.float64)
    count, instances = len(linear), _instances(X)
    if (len(factors), instances[2]) != (count, count):
        raise ValueError(
            f"w has {count} features, so V needs as many rows and X as many columns, "
            f"but they have {len(factors)} and {instances[2]}"
        )
    free = _mask(mutable, count)
    groups = np.zeros(count, np.int64)
    if fields is not None:
        groups = dense("fields", fields, 1, integers=True).astype(np.int64)
        if len(groups) != count:
            raise ValueError(f"fields must have {count} entries, not {len(groups)}")
        if np.isin(groups[~free & (groups >= 0)], groups[free]).any():
            raise ValueError("mutable must hold all the values of a field, or none")
    changing = np.where(free, groups, -1)
    size = whole("budget", budget, 0, 63)
    return float(bias[0]), linear, factors, instances, changing, fields is not None, size


def _instances(X: Any) -> Pattern:
    if not sparse.issparse(X):
        X = dense("X", X, 2)
        X = sparse.csr_array(X.astype(np.float32) if X.dtype == np.float16 else X)
    (starts, indices, columns), values = compressed("X", X)
    if (on := values == 1).all():
        return starts, indices, columns
    if (others := values[~on & (values != 0)]).size:
        raise ValueError(f"X must be binary, but it holds {others[0]}")
    return np.append(0, on.cumsum())[starts], indices[on], columns


def _mask(mutable: Any, count: int) -> NDArray[np.bool_]:
    if mutable is None:
        return np.ones(count, np.bool_)
    given = dense("mutable", mutable, 1)
    # More than two zeros and ones cannot be a list of distinct features.
    if given.dtype == np.bool_ or (len(given) > 2 and np.isin(given, (0, 1)).all()):
        if len(given) != count:
            raise ValueError(f"the mask mutable must have {count} entries, not {len(given)}")
        return given.astype(np.bool_)
    features = dense("mutable", given, 1, integers=True).astype(np.int64)
    if ((features < 0) | (features >= count)).any():
        raise ValueError(f"mutable must list features from 0 to {count - 1}")
    return np.bincount(features, minlength=count) > 0
