"""Models that are solved outside the training loop, and choose their own ``auto`` settings."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from llmrec.data import Dataset
from llmrec.models.base import Context, Model, Seen

State: TypeAlias = dict[str, NDArray[Any]]
Rungs: TypeAlias = tuple[int, ...]


def positives(data: Dataset) -> Seen:
    """Users by items, with 1 for an event of any rating."""
    return data.seen.astype(np.float32)


class Solved(Model):
    """A subclass solves for given settings. This class finds those that were left ``auto``.

    They start in the middle of their ladders, and move a rung at a time for as long as the
    validation score rises. Only the best solution and the present one are held.
    """

    #: For each setting that may be ``auto``, the values to try, in order.
    ladders: ClassVar[Mapping[str, Sequence[float]]]

    @abstractmethod
    def solve(self, data: Dataset, context: Context, config: Any) -> State:
        """The fitted arrays for ``config``, in which nothing is ``auto``."""

    def state(self) -> State:
        return self.arrays

    def restore(self, data: Dataset, state: Mapping[str, NDArray[Any]]) -> None:
        self.arrays: State = dict(state)

    def fit(self, data: Dataset, context: Context) -> None:
        self.check(data)
        free = {n: rungs for n, rungs in self.ladders.items() if getattr(self.config, n) == "auto"}

        def values(at: Rungs) -> dict[str, float]:
            return {name: free[name][rung] for name, rung in zip(free, at, strict=True)}

        def become(at: Rungs) -> None:
            self.restore(data, self.solve(data, context, self.config.model_copy(update=values(at))))

        sizes = [len(ladder) for ladder in free.values()]
        best = tuple(size // 2 for size in sizes)
        become(best)
        if not free:
            return
        score, kept, tried = context.validate(self), self.state(), {best}
        while step := next((at for at in _beside(best, sizes) if at not in tried), None):
            tried.add(step)
            become(step)
            if (found := context.validate(self)) > score:
                best, score, kept = step, found, self.state()
            else:
                self.restore(data, kept)
        context.findings.chosen |= {f"{self.about.name}.{n}": v for n, v in values(best).items()}


def _beside(at: Rungs, sizes: Sequence[int]) -> Iterator[Rungs]:
    for axis, size in enumerate(sizes):
        for rung in (at[axis] + 1, at[axis] - 1):
            if 0 <= rung < size:
                yield (*at[:axis], rung, *at[axis + 1 :])
