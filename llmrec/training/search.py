"""Choosing a defence's strength on validation data."""

from collections.abc import Callable, Sequence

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
