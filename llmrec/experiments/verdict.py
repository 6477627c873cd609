"""The finding for each threat, in one sentence."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from llmrec.experiments.summary import CONFIDENCE, NDCG, SETTING, TARGET_HR
from llmrec.registry.choice import NONE

#: A defence that wins back less than this share is not named the best.
LEAST_IMPROVEMENT = 0.05


@dataclass(frozen=True)
class Verdict:
    data: str
    model: str
    threat: str
    #: Whether the threat moved the undefended model by more than seed noise.
    bit: bool
    #: The defence that wins back the most, among those that have not collapsed.
    best: str | None
    text: str


def verdicts(summary: pl.DataFrame) -> list[Verdict]:
    """One for each data, model and threat. A grid without threats gets one on accuracy."""
    threatened = summary.filter(pl.col("threat") != NONE)
    groups = (summary if threatened.is_empty() else threatened).partition_by(SETTING)
    found = []
    for group in (each.to_dicts() for each in groups):
        defended = [row for row in group if row["defense"] != NONE]
        for plain in (row for row in group if row["defense"] == NONE):
            best = _best(defended)
            text = (
                _accuracy(plain, defended)
                if plain["threat"] == NONE
                else _threat(plain, defended, best)
            )
            labels = {name: plain[name] for name in (*SETTING, "bit")}
            found.append(Verdict(**labels, best=best["defense"] if best else None, text=text))
    return found


def _best(defended: list[dict[str, Any]]) -> dict[str, Any] | None:
    sound = [
        row
        for row in defended
        if not row["collapsed"] and (row["robustness_improvement"] or 0) >= LEAST_IMPROVEMENT
    ]
    return max(sound, key=lambda row: row["robustness_improvement"], default=None)


def _accuracy(plain: dict[str, Any], defended: list[dict[str, Any]]) -> str:
    text = f"With no threat, {plain['model']} reaches NDCG@20 {plain[NDCG]:.4f}"
    text += f" (popularity: {plain[f'{NDCG}_popularity']:.4f})"
    if best := max(defended, key=lambda row: row[NDCG], default=None):
        text += f"; the most accurate defence, {best['defense']}, {best[NDCG]:.4f}"
    return f"{text}. Add a threat, such as bandwagon, to see whether it can be gamed."


def _threat(
    plain: dict[str, Any], defended: list[dict[str, Any]], best: dict[str, Any] | None
) -> str:
    attack, threat, model = plain["attack"], plain["threat"], plain["model"].partition(":")[0]
    column, name = (TARGET_HR, "target HR@50") if attack else (NDCG, "NDCG@20")
    change = (
        f"{model}'s {name} from {plain[f'{column}_clean'] or 0:.4f} to {plain[column] or 0:.4f}"
    )
    pushes = attack and not plain["nuke"]
    if plain["nuke"] and not plain[f"{column}_clean"]:
        return f"{threat} cannot be measured: its targets are in no list. Choose popular ones."
    if not plain["bit"]:
        advice = "a larger budget"
        if attack and plain["fakes"]:
            fakes = round(plain["fakes"])
            advice = f"five times the size: {5 * fakes:,} fakes in place of {fakes:,}"
        return (
            f"{threat} did not bite: it moves {change}, too little to tell from seed noise, "
            f"so no defence can be judged. Try {advice}."
        )
    text = f"{threat} {'lifts' if pushes else 'lowers'} {change}"
    if best:
        share = f"{best['robustness_improvement']:.0%}"
        gain = f"removes {share} of the rise" if pushes else f"wins back {share} of the loss"
        cost = f" and keeps {best['ndcg_kept']:.0%} of NDCG@20" if attack else ""
        text += f"; {best['defense']} {gain}{cost} ({_certainty(best)})"
    elif defended:
        text += f"; no defence wins back {LEAST_IMPROVEMENT:.0%} and stays above popularity"
    return f"{text}."


def _certainty(row: dict[str, Any]) -> str:
    p, seeds = row["p_robustness"], row["seeds"]
    if seeds < 2 or p is None:
        return f"{seeds} seed: too few to tell"
    unsure = "" if p < 1 - CONFIDENCE else f"; {seeds} seeds are too few to tell"
    return f"p = {p:.2g}{unsure}"
