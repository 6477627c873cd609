"""Choosing a defence's strength on validation data."""

from collections.abc import Callable, Sequence

from llmrec.registry.declaration import Method
from llmrec.training.trainer import Trainer


def climb(
    trainer: Trainer, ladder: Sequence[float], attempt: Callable[[float], float]
) -> tuple[float, float]:
    """From the middle of the ladder, step up or else down for as long as the score rises.

    Every attempt starts from the trainer's present state. It is left in that of the best one, whose
    value and score are returned.
    """
    start, middle = trainer.checkpoint(), len(ladder) // 2
    best, score = middle, attempt(ladder[middle])
    kept = trainer.checkpoint()
    for direction in (range(middle + 1, len(ladder)), range(middle - 1, -1, -1)):
        for rung in direction:
            trainer.restore(start)
            if (found := attempt(ladder[rung])) <= score:
                break
            best, score, kept = rung, found, trainer.checkpoint()
        if best != middle:
            break
    trainer.restore(kept)
    return ladder[best], score


class Strength:
    """A defence's setting that is either given, or ``auto`` and found by ``climb``.

    An ``auto`` value lives in the findings, as ``adt.strength``, or ``adt#2.strength`` for the
    second of a kind. So where composed defences search inside one another, all of them end with
    the values that trained the network which is kept.
    """

    def __init__(self, trainer: Trainer, defense: Method, setting: str) -> None:
        alike: list[object] = [each for each in trainer.active if isinstance(each, type(defense))]
        place = f"#{alike.index(defense) + 1}" if defense in alike[1:] else ""
        self._key = f"{defense.about.name}{place}.{setting}"
        self._given = getattr(defense.config, setting)
        self._trainer, self._chosen = trainer, trainer.context.findings.chosen

    @property
    def value(self) -> float:
        return float(self._chosen[self._key] if self._given == "auto" else self._given)

    def settle(self, ladder: Sequence[float], proceed: Callable[[], float]) -> float:
        """Train at the given value, or at the ladder's best, and give the validation score."""
        if self._given != "auto":
            return proceed()
        choices = {}

        def attempt(value: float) -> float:
            self._chosen[self._key] = value
            score = proceed()
            choices[value] = dict(self._chosen)
            return score

        best, score = climb(self._trainer, ladder, attempt)
        self._chosen.update(choices[best])
        return score
