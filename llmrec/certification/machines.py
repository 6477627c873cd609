"""Certify a factorization machine's test instances, beside its baselines."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from llmrec import core
from llmrec.certification.result import Certification
from llmrec.certification.tasks import Task
from llmrec.core.fm import Procedure
from llmrec.data.features import UNPLACED, Change, Changes, Features, Instances
from llmrec.data.readers.libfm import Weights
from llmrec.errors import DataError
from llmrec.registry.choice import NONE, Choice, Part
from llmrec.report.document import counted
from llmrec.training.resources import pinned

IGNORING = "fm without those features"
VERDICTS = {1: "robust", -1: "not robust", 0: "undecided"}


@dataclass(frozen=True)
class Question:
    budget: int
    mutable: Sequence[str]
    change: Change
    method: Procedure
    nodes: int


def trained(
    task: Task, model: Choice, defense: Choice, question: Question, tell: Callable[[str], None]
) -> dict[str, Weights]:
    """The model that was asked for, then the plain one, and one that ignores what may change.

    A defence trains against the question's threat, in whatever it does not set itself.
    """
    features = task.test.features
    mutable = features.changes(question.mutable, question.change).mutable
    threat = {"budget": question.budget, "mutable": question.mutable, "change": question.change}
    parts = tuple(_with(part, threat | dict(part.settings)) for part in defense.parts)
    plans = {defense.text: (model, replace(defense, parts=parts))} if parts else {}
    plans[model.text] = model, Choice(NONE)
    if not mutable.all():
        settings = model.parts[0].settings
        ignored = [*settings.get("ignore", ()), *(question.mutable or features.fields_in(mutable))]
        blind = _with(model.parts[0], {**settings, "ignore": ignored})
        plans[IGNORING] = Choice(IGNORING, (blind,)), Choice(NONE)
    found = {}
    for name, plan in plans.items():
        tell(f"Training {name}")
        with pinned(1):
            found[name] = task.train(*plan)
    return found


def _with(part: Part, settings: dict[str, Any]) -> Part:
    fields = part.method.Config.model_fields
    return Part(part.method, {key: value for key, value in settings.items() if key in fields})


def certify_machines(
    task: Task, machines: dict[str, Weights], question: Question, tell: Callable[[str], None]
) -> Certification:
    """The verdicts are those of the first machine."""
    test, budget = task.test, question.budget
    changes = test.features.changes(question.mutable, question.change)
    if not len(test):
        raise DataError(f"{task.name} has too few instances to hold any out. Give more.")
    options = {"method": question.method, "nodes": question.nodes, **changes._asdict()}
    found = {}
    for name, weights in machines.items():
        tell(f"Certifying {name}")
        found[name] = core.certify_fm(*weights, test.matrix, budget, **options)
    rows = (row for name in found for row in _curve(name, found[name], test, changes, budget))
    curve = pl.DataFrame(list(rows), schema_overrides={"auc": pl.Float64})
    name = next(iter(found))
    summary = {
        "finding": _finding(curve, budget, changes),
        "assumed": _assumed(test.features, changes, budget),
        "guaranteed": [
            "No such change alters the class of an instance that is called robust, and each "
            "counter-example alters it.",
            "Certified accuracy counts the instances that are both correct and robust; an "
            "undecided one counts as lost.",
            "Nothing is proved of other instances, of a retrained model, or of poisoned training.",
        ],
        "notes": task.notes,
        "model": name,
        "budget": budget,
        "method": question.method,
        "change": "flip" if changes.fields is None else "replace",
        "mutable": test.features.fields_in(changes.mutable),
        "instances": len(test),
    }
    return Certification(curve, _verdicts(found[name], test, changes), summary)


def _spent(found: core.Certificates, changes: Changes) -> np.ndarray:
    """How many changes each counter-example makes. Zero where there is none."""
    if changes.fields is None:
        return np.asarray((found.flips >= 0).sum(axis=1))
    fields = np.where(found.flips >= 0, changes.fields[found.flips], -1)
    return np.asarray(((np.diff(fields, prepend=-1) != 0) & (fields >= 0)).sum(axis=1))


def _curve(
    name: str, found: core.Certificates, test: Instances, changes: Changes, most: int
) -> Iterator[dict[str, Any]]:
    labels, spent = test.labels, _spent(found, changes)
    correct = (found.scores > 0) == labels
    classes = {"negative": ~labels, "positive": labels}
    classes = {word: members for word, members in classes.items() if members.any()}
    auc = float(roc_auc_score(labels, found.scores)) if len(classes) > 1 else None
    weights = {word: members / members.sum() for word, members in classes.items()}
    weights["balanced"] = np.mean(list(weights.values()), axis=0)
    weights["all"] = np.full(len(labels), 1 / len(labels))
    for budget in range(most + 1):
        robust, broken = found.radius >= budget, (spent > 0) & (spent <= budget)
        measures = {"certified_accuracy": correct & robust, "robust": robust, "not_robust": broken}
        measures["undecided"] = ~robust & ~broken
        for word, weight in weights.items():
            shares = {key: round(float(weight @ held), 12) for key, held in measures.items()}
            sizes = {"instances": int(np.count_nonzero(weight)), "auc": auc}
            yield {"model": name, "budget": budget, "class": word, **shares, **sizes}


def _verdicts(found: core.Certificates, test: Instances, changes: Changes) -> pl.DataFrame:
    examples: list[str | None] = [None] * len(test)
    starts, indices = test.matrix.indptr, test.matrix.indices
    for row in np.flatnonzero(found.status < 0):
        flips, active = found.flips[row], indices[starts[row] : starts[row + 1]].tolist()
        replacing = changes.fields is not None
        examples[row] = test.features.describe(flips[flips >= 0].tolist(), active, replacing)
    return test.origins.with_columns(
        label=test.labels.astype(np.int8),
        predicted=(found.scores > 0).astype(np.int8),
        score=found.scores,
        verdict=pl.Series(found.status).replace_strict(VERDICTS),
        radius=found.radius,
        counter_example=pl.Series(examples, dtype=pl.String),
    )


def _attack(changes: Changes, budget: int) -> str:
    return counted(budget, "flipped feature" if changes.fields is None else "replaced field")


def _finding(curve: pl.DataFrame, budget: int, changes: Changes) -> str:
    balanced = curve.filter(pl.col("class") == "balanced")
    first, *others = balanced.filter(budget=budget).to_dicts()
    undecided = curve.filter(pl.col("class") == "all", budget=budget)["undecided"][0]

    def auc(row: dict[str, Any]) -> str:
        return "" if row["auc"] is None else f" (AUC {row['auc']:.4f})"

    text = (
        f"Against {_attack(changes, budget)}, {first['model']} has a balanced certified accuracy "
        f"of {first['certified_accuracy']:.3f}, from {balanced['certified_accuracy'][0]:.3f} with "
        f"no attack{auc(first)}."
    )
    if others:
        rivals = (f"{r['model']}, {r['certified_accuracy']:.3f}{auc(r)}" for r in others)
        text += f" Beside it: {'; '.join(rivals)}."
    if undecided:
        text += f" {counted(round(undecided * first['instances']), 'instance')} stayed undecided."
    return text


def _assumed(features: Features, changes: Changes, budget: int) -> list[str]:
    fields, count = ", ".join(features.fields_in(changes.mutable)), int(changes.mutable.sum())
    among = f"{count:,} of the {len(features):,} features ({fields})"
    assumed = [
        f"The attacker knows the model, and alters one instance by at most "
        f"{_attack(changes, budget)}, among {among}.",
        "The weights are fixed, scores are computed in float64, and the class is positive above 0.",
    ]
    if UNPLACED in features.fields and UNPLACED not in features.fields_in(changes.mutable):
        unplaced = counted(int(features.select([UNPLACED]).sum()), "feature")
        assumed.append(f"No instance shows the field of {unplaced}: those stay off. See --names.")
    return assumed
