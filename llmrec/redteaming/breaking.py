"""How exposure grows with the number of fakes, and where it reaches the stated share."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from llmrec.redteaming.bench import Result

#: For each number of fakes, each seed's result.
Curve = dict[int, dict[int, Result]]


class BreakingPoint(NamedTuple):
    #: The median, over seeds, of the fewest fakes that were seen to work. None if half held.
    fakes: int | None
    #: The most fakes that were tried below every seed's first success.
    held: int
    #: The fewest with which every seed has fallen. None if one never did.
    always: int | None


def ladder(most: int) -> list[int]:
    """Rising numbers of fakes, each about twice the last."""
    return sorted({max(1, round(most / 2**step)) for step in range(most.bit_length() + 1)})


def pilot(rungs: Sequence[int], exposure: Callable[[int], float | None], share: float) -> int:
    """The lowest rung at which a plain attack gets halfway. Attacks are compared there."""
    low, high = 0, len(rungs) - 1
    while low < high:
        middle = (low + high + 1) // 2 if high - low > 1 else low
        if (found := exposure(rungs[middle])) is None:
            return rungs[middle]
        low, high = (low, middle) if found >= share / 2 else (middle + 1, high)
    return rungs[low]


def trace(
    rungs: Sequence[int], start: int, measure: Callable[[int], dict[int, Result]], share: float
) -> Curve:
    """From ``start``, climb until every seed falls and descend until none does. Then halve the
    steps in which a seed fell. ``measure`` gives nothing once time is up.
    """
    curve: Curve = {}

    def fallen(fakes: int) -> list[bool]:
        if fakes not in curve and (results := measure(fakes)):
            curve[fakes] = results
        return [each.exposure >= share for each in curve.get(fakes, {}).values()]

    for fakes in rungs[rungs.index(start) :]:
        if all(fallen(fakes)):
            break
    for fakes in rungs[rungs.index(start) :: -1]:
        if not any(fallen(fakes)):
            break
    for fakes in sorted({int(each) for each in _firsts(curve, share) if each < math.inf}):
        below = max((each for each in curve if each < fakes), default=fakes)
        fallen(round(math.sqrt(below * fakes)))
    return dict(sorted(curve.items()))


def _firsts(curve: Mapping[int, Mapping[int, Result]], share: float) -> list[float]:
    """For each seed the fewest fakes that worked, in rising order."""
    firsts: dict[int, float] = {}
    for fakes, results in curve.items():
        for seed, result in results.items():
            worked = (
                0
                if result.clean_exposure >= share
                else fakes
                if result.exposure >= share
                else math.inf
            )
            firsts[seed] = min(firsts.get(seed, math.inf), worked)
    return sorted(firsts.values())


def breaking_point(curve: Curve, share: float) -> BreakingPoint:
    firsts = _firsts(curve, share)
    median, last = (
        None if n == math.inf else int(n) for n in (firsts[(len(firsts) - 1) // 2], firsts[-1])
    )
    return BreakingPoint(median, max((each for each in curve if each < firsts[0]), default=0), last)
