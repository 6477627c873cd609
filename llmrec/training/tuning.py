"""Tuning on validation data, with the same number of trials for every method."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from llmrec.data import Dataset
from llmrec.errors import MissingExtraError, TrainingError
from llmrec.models.base import Context, Findings, Ranker
from llmrec.registry.choice import Choice, Part
from llmrec.registry.declaration import Search
from llmrec.training.fit import fit_model

if TYPE_CHECKING:
    from optuna import Trial


def check_tuning(trials: int) -> None:
    if trials:
        try:
            import optuna  # noqa: F401
        except ImportError as error:
            raise MissingExtraError("Tuning", "tune") from error


def fit_tuned(
    model: Choice, defense: Choice, data: Dataset, context: Context, trials: int
) -> tuple[Ranker, Findings]:
    """The best of ``trials`` fits by validation score; or, with none, the fit as it was asked for.

    Each trial sets whatever declares a ``Search`` and was not given, in the model and the defences
    together. A strength that would be ``auto`` is set too, so that no method gets extra fits. The
    first trial has the defaults. A trial that diverges is spent.
    """
    spaces = [search_space(part) for part in (*model.parts, *defense.parts)]
    if not trials or not any(spaces):
        return fit_model(model, defense, data, context), context.findings
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=context.seed % 2**32, n_startup_trials=5)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial(_defaults(model) | _defaults(defense))
    best: tuple[float, Ranker, Findings] | None = None
    for _ in range(trials):
        trial = study.ask()
        own = replace(context, findings=Findings())
        try:
            fitted = fit_model(_suggest(model, trial), _suggest(defense, trial), data, own)
            score = own.validate(fitted)
        except TrainingError:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            continue
        study.tell(trial, score)
        if best is None or score > best[0]:
            own.findings.chosen |= trial.params
            best = score, fitted, own.findings
    if best is None:
        raise TrainingError(f"All {trials} trials diverged. Set the learning rate yourself.")
    return best[1:]


def search_space(part: Part) -> dict[str, Search]:
    """The settings that declare a range and were not given."""
    return {
        name: search
        for name, field in part.method.Config.model_fields.items()
        for search in field.metadata
        if isinstance(search, Search) and name not in part.settings
    }


def _defaults(choice: Choice) -> dict[str, float]:
    """Each setting's default, or the middle of its range if that is not a number within it."""
    values = {}
    for part in choice.parts:
        for name, search in search_space(part).items():
            value = part.method.Config.model_fields[name].default
            if not isinstance(value, int | float) or not search.low <= value <= search.high:
                ends = search.low, search.high
                value = math.sqrt(math.prod(ends)) if search.log else sum(ends) / 2
            values[f"{part.method.about.name}.{name}"] = value
    return values


def _suggest(choice: Choice, trial: Trial) -> Choice:
    parts = []
    for part in choice.parts:
        settings = dict(part.settings)
        for name, search in search_space(part).items():
            key = f"{part.method.about.name}.{name}"
            if part.method.Config.model_fields[name].annotation is int:
                settings[name] = trial.suggest_int(
                    key, int(search.low), int(search.high), log=search.log
                )
            else:
                settings[name] = trial.suggest_float(key, search.low, search.high, log=search.log)
        parts.append(Part(part.method, settings))
    return Choice(choice.text, tuple(parts))
