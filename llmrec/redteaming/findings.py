"""A red team's result, as tables and in words."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from llmrec.redteaming.bench import Bench, Result, Trial
from llmrec.redteaming.breaking import Curve, breaking_point
from llmrec.redteaming.search import Strongest
from llmrec.registry.choice import NONE, Choice
from llmrec.report.bundle import opened
from llmrec.report.document import counted

FORMAT = 1
POINTS_FILE, CURVE, TRIALS_FILE, SUMMARY = "points.csv", "curve.csv", "trials.csv", "redteam.json"
CAUTION = (
    "These are the attacks that one limited search found. A stronger one may exist, so a breaking "
    "point is an upper limit on the cost, and a system that was not broken is not shown to be safe."
)
TRIALS: dict[str, Any] = {
    "defense": pl.String,
    "attack": pl.String,
    "fakes": pl.Int64,
    "seed": pl.Int64,
}
TRIALS |= {"stage": pl.String, **dict.fromkeys(Result._fields, pl.Float64), "message": pl.String}
POINTS: dict[str, Any] = dict.fromkeys(("defense", "attack", "threat", "verdict"), pl.String)
POINTS |= dict.fromkeys(("breaking_point", "held_at", "always_broken_at", "compared_at"), pl.Int64)
POINTS |= dict.fromkeys(
    ("exposure", "fixed_exposure", "caught", "ndcg", "ndcg_popularity"), pl.Float64
)
POINTS |= {"fixed_attack": pl.String, "finished": pl.Boolean}


@dataclass(frozen=True, eq=False, repr=False)
class RedTeam:
    #: A row for each defence: its strongest attack, its breaking point, and a ``verdict`` in words.
    points: pl.DataFrame
    #: Exposure under that attack, for each number of fakes and fresh seed.
    curve: pl.DataFrame
    #: Every trial, those of the search included.
    trials: pl.DataFrame
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return "\n".join([self.summary["goal"], *self.points["verdict"], CAUTION])


def open_redteam(folder: Path) -> RedTeam:
    with opened(folder / SUMMARY, FORMAT, (CURVE, TRIALS_FILE)) as summary:
        curve, trials = (
            pl.read_csv(folder / name, schema_overrides=TRIALS, glob=False)
            for name in (CURVE, TRIALS_FILE)
        )
        return RedTeam(pl.DataFrame(summary["defenses"], POINTS), curve, trials, summary)


def trial_table(bench: Bench, fresh: list[int]) -> pl.DataFrame:
    rows = [
        {"defense": defense, "attack": trial.attack.text, "fakes": trial.fakes, "seed": trial.seed}
        | {"stage": "report" if trial.seed in fresh else "search"}
        | ({"message": result} if isinstance(result, str) else result._asdict())
        for (defense, trial), result in bench.log.items()
    ]
    return pl.DataFrame(rows, TRIALS)


def point(
    bench: Bench,
    defense: Choice,
    found: Strongest | None,
    curve: Curve,
    compared: dict[Trial, Result],
    share: float,
) -> dict[str, Any]:
    """``compared`` has the strongest and the best fixed attacks at one size, on the fresh seeds."""
    name = "With no defence" if defense.text == NONE else f"With {defense.text}"
    row: dict[str, Any] = {"defense": defense.text, "finished": defense.text not in bench.cut_short}
    unfinished = "" if row["finished"] else " Time ran out, and running again carries on."
    if not found or not curve:
        errors = [
            why
            for (own, _), why in bench.log.items()
            if own == defense.text and isinstance(why, str)
        ]
        failure = f" A trial failed: {errors[0]}" if errors else ""
        return row | {"verdict": f"{name}, nothing was measured.{failure}{unfinished}"}

    fewest, held, always = breaking_point(curve, share)
    results = [each for seeds in curve.values() for each in seeds.values()]
    at = list(curve[min((n for n in curve if fewest and n >= fewest), default=max(curve))].values())
    flags = [each.caught for each in at if each.caught is not None]
    row |= {
        "attack": found.attack.text,
        "threat": bench.threat(found.attack, fewest or max(curve)).text,
    }
    row |= {"breaking_point": fewest, "held_at": held, "always_broken_at": always}
    row |= {
        "caught": np.mean(flags) if flags else None,
        "ndcg": np.mean([r.clean_ndcg for r in results]),
    }
    row |= {"ndcg_popularity": np.mean([each.popularity_ndcg for each in results])}
    row |= _comparison(found, compared)

    if fewest == 0:
        text = "the target is that widely shown with no attack. Choose a less popular one."
    elif fewest is None:
        text = (
            f"it was not broken within this budget: {counted(max(curve), 'fake')} of "
            f"{found.attack.text} reach {np.mean([each.exposure for each in at]):.1%} of users."
        )
    else:
        below = f"no seed fell to {held:,}" if held else "nothing smaller was tried"
        above = f"every seed to {always:,}" if always else f"one held at {max(curve):,}"
        text = (
            f"{counted(fewest, 'fake')} ({fewest / bench.users:.2%} of the users) break it, by "
            f"{found.attack.text} ({below}; {above})."
        )
    if row["ndcg"] < row["ndcg_popularity"]:
        text += " It is less accurate than the popularity baseline, so holding out proves little."
    return row | {"verdict": f"{name}, {text}{unfinished}"}


def _comparison(found: Strongest, compared: dict[Trial, Result]) -> dict[str, Any]:
    """The fixed attack is the finalist that did best on the fresh seeds themselves."""
    seeds = {trial.seed for trial in compared if trial.attack == found.attack}
    means = {}
    for choice in (found.attack, *found.fixed):
        own = [r.exposure for t, r in compared.items() if t.attack == choice and t.seed in seeds]
        if own and len(own) == len(seeds):
            means[choice] = float(np.mean(own))
    if not (fixed := [choice for choice in found.fixed if choice in means]):
        return {}
    best, fakes = max(fixed, key=means.__getitem__), next(iter(compared)).fakes
    figures = {"exposure": means[found.attack], "fixed_exposure": means[best]}
    return {"compared_at": fakes, "fixed_attack": best.text, **figures}
