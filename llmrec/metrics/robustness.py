"""Offsets on metrics: the survey's equations 22 and 23."""

from typing import TypeVar

import polars as pl

Value = TypeVar("Value", float, pl.Expr)


def offset(clean: float, perturbed: float) -> float | None:
    """Equation 22: the change in a measure, as a share of its clean value."""
    return abs(perturbed - clean) / clean if clean else None


def robustness_improvement(clean: Value, undefended: Value, defended: Value) -> Value:
    """Equation 23: the share of the threat's effect on a measure that a defence removes.

    ``clean`` is the undefended model without the threat. The other two are under it. The figure
    means nothing unless the effect is larger than the noise between seeds.
    """
    return 1 - (defended - clean) / (undefended - clean)
