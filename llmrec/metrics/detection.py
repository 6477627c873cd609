"""How well a detector finds the fake users."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The share of false alarms at which ``recall_at_1pct`` is taken.
LOW = 0.01


def detection_metrics(
    scores: NDArray[Any], flagged: NDArray[np.bool_], fake: NDArray[np.bool_]
) -> dict[str, float | None]:
    """AUC, average precision and low-alarm recall of the scores; and the rest, of the flags.

    Tied scores share a threshold. A measure that this case does not define is None. Users
    whose score is NaN are left out of every measure, and ``unscored`` is their share.
    """
    scored = ~np.isnan(scores)
    scores, flagged, fake = scores[scored], flagged[scored], fake[scored]
    level = np.unique(-scores, return_inverse=True)[1]
    positives, everyone = np.bincount(level, fake), np.bincount(level)
    negatives = everyone - positives
    fakes, genuine = int(fake.sum()), int((~fake).sum())
    caught, flags = int((flagged & fake).sum()), int(flagged.sum())
    outranked = (negatives * (positives.cumsum() - positives / 2)).sum()
    precisions = (positives * positives.cumsum() / everyone.cumsum()).sum()
    within = negatives.cumsum() <= LOW * genuine
    return {
        "auc": _ratio(outranked, fakes * genuine),
        "average_precision": _ratio(precisions, fakes),
        "recall_at_1pct": _ratio(positives[within].sum(), fakes) if genuine else None,
        "precision": _ratio(caught, flags) if fakes else None,
        "recall": _ratio(caught, fakes),
        "f1": _ratio(2 * caught, flags + fakes) if fakes else None,
        "false_alarms": _ratio(flags - caught, genuine),
        "unscored": _ratio((~scored).sum(), len(scored)),
    }


def _ratio(part: float, whole: int) -> float | None:
    return float(part / whole) if whole else None
