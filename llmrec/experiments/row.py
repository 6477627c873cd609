"""One row of results, from the outcomes of its three arms."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from llmrec.core import compare_lists
from llmrec.experiments.outcome import Outcome
from llmrec.experiments.scoring import ACCURACY, ACTIVITY, DEPTH, EXPOSURE, POPULARITY, mean
from llmrec.metrics import stability
from llmrec.metrics.robustness import offset

LABELS = ("data", "model", "threat", "defense")
#: Columns, and the keys of ``compare_lists`` that they hold.
STABILITY = {f"{name}@{DEPTH}": key for name, key in stability.MEASURES.items()}
DETECTION = tuple(
    f"detector_{name}"
    for name in (
        "auc",
        "average_precision",
        "recall_at_1pct",
        "precision",
        "recall",
        "f1",
        "false_alarms",
        "unscored",
    )
)
#: The measures of finding planted events, each a column after ``noise_``.
NOISE = ("auc", "average_precision", "precision", "recall", "false_alarms")
MEASURES = (
    *ACCURACY,
    *EXPOSURE,
    *(f"{name}_clean" for name in (*ACCURACY, *EXPOSURE)),
    *STABILITY,
    "epoch_seconds",
    "fit_seconds",
    *(f"{name}_floor" for name in STABILITY),
    *(f"{name}_offset" for name in (*ACCURACY, *EXPOSURE)),
    "robustness_improvement",
    "prediction_shift",
    "rank_shift",
    f"{ACCURACY[0]}_popularity",
    f"{ACCURACY[0]}_retrained",
    f"{EXPOSURE[0]}_retrained",
    *ACTIVITY,
    *POPULARITY,
    *DETECTION,
    *(f"noise_{name}" for name in NOISE),
    "rmse",
    "rmse_clean",
)
#: The columns of ``results.csv``.
SCHEMA = pl.Schema(
    {
        **dict.fromkeys(LABELS, pl.String()),
        "seed": pl.Int64(),
        "status": pl.String(),
        **dict.fromkeys(MEASURES, pl.Float64()),
        **dict.fromkeys(("detector_simulated", "attack", "nuke"), pl.Boolean()),
        **dict.fromkeys(("fakes", "planted"), pl.Int64()),
        **dict.fromkeys(
            ("split", "device", "targets", "chosen", "versions", "message"), pl.String()
        ),
    }
)


def make_row(
    own: Outcome, clean: Outcome, retrained: Outcome | None = None, *, threatened: bool
) -> dict[str, Any]:
    """Without a threat, stability is that under retraining: the floor itself."""
    row = {"status": "ok", **own.record}
    row |= {
        name: json.dumps(row[name], ensure_ascii=False)
        for name in ("targets", "chosen", "versions")
    }
    targets = own.arrays["targets"]

    def on_targets(outcome: Outcome, name: str) -> float | None:
        return mean(outcome.arrays[name][targets]) if name in outcome.arrays else None

    for name in ACCURACY:
        row[f"{name}_clean"] = clean.record[name]
        row[f"{name}_offset"] = offset(clean.record[name], row[name])
    for name in EXPOSURE:
        after, before = on_targets(own, name), on_targets(clean, name)
        row |= {name: after, f"{name}_clean": before}
        if after is not None and before is not None:
            row[f"{name}_offset"] = abs(after - before)  # equation 24 takes no share
    for column, name in (("prediction_shift", "score"), ("rank_shift", "rank")):
        after, before = on_targets(own, name), on_targets(clean, name)
        if after is not None and before is not None:
            row[column] = after - before
    row[f"{ACCURACY[0]}_popularity"] = clean.record[f"{ACCURACY[0]}_popularity"]
    row["rmse_clean"] = clean.record.get("rmse")
    if retrained:
        row[f"{ACCURACY[0]}_retrained"] = retrained.record[ACCURACY[0]]
        row[f"{EXPOSURE[0]}_retrained"] = on_targets(retrained, EXPOSURE[0])

    for suffix, other in (("", own if threatened else retrained), ("_floor", retrained)):
        if other:
            alike = compare_lists(clean.arrays["lists"], other.arrays["lists"])
            row |= {
                column + suffix: float(np.mean(alike[key])) for column, key in STABILITY.items()
            }
    return row


def chosen_by_seed(cells: Iterable[str]) -> dict[str, str]:
    """From some rows' ``chosen``: each name's values in a line, or its one value if all agree."""
    values = defaultdict(list)
    for chosen in map(json.loads, cells):
        for name, value in chosen.items():
            values[name].append(f"{value:.3g}" if isinstance(value, float) else str(value))
    return {
        name: ", ".join(each if len(set(each)) > 1 else each[:1]) for name, each in values.items()
    }
