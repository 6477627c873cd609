"""Improve a ranking with known cases. No labelled account is ever scored from its own label."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from llmrec.data import Dataset
from llmrec.defenses.detection.auto.signals import company
from llmrec.models.base import Floats, Suspicion
from llmrec.seeds import stream

FOLDS = 5
#: With this many cases of each kind, a classifier is trained.
MANY = 30
#: It flags whoever outscores all but this share of at least so many known genuine accounts.
FALSE_ALARMS, GENUINE = 0.01, 100
#: The most that the company of a few known cases moves a score.
PULL = 3


class Learned(NamedTuple):
    suspicion: Suspicion
    #: The flags before known cases were given their own, for grading.
    blind_flags: NDArray[np.bool_]


def learn(data: Dataset, found: Suspicion, signs: Floats, seed: int) -> Learned:
    """``signs`` is 1 for a known fake, -1 for a known genuine account, and else 0."""
    fakes, genuine = signs > 0, signs < 0
    many = min(fakes.sum(), genuine.sum()) >= MANY

    def scored(signs: Floats) -> Floats:
        return _classified(data, found, signs, seed) if many else _pulled(data, found, signs)

    scores = scored(signs)
    for held in _folds(signs, seed):
        scores[held] = scored(signs * ~held)[held]
    flagged = found.flagged.copy()
    reasons = {user: text for user, text in found.reasons.items() if flagged[user]}
    if many and genuine.sum() >= GENUINE:
        bar = max(0.0, float(np.quantile(scores[genuine], 1 - FALSE_ALARMS, method="higher")))
        scores[flagged] = np.maximum(scores[flagged], bar + 1e-6)
        near = company(data, signs > 0) / np.maximum(company(data, signs != 0), 1e-9)
        for user in np.flatnonzero((scores > bar) & ~flagged).tolist():
            flagged[user] = True
            reasons[user] = (
                f"It is more like the known fakes than {1 - FALSE_ALARMS:.0%} of the known genuine "
                f"accounts are. Of the labelled accounts on its items, {near[user]:.0%} are fake."
            )
    return _settled(replace(found, scores=scores, flagged=flagged, reasons=reasons), signs)


def cross_validated(detect: Callable[[Floats], Suspicion], signs: Floats, seed: int) -> Learned:
    """For a detector that learns from labels by itself."""
    found = detect(signs)
    scores, flagged = found.scores.copy(), found.flagged.copy()
    for held in _folds(signs, seed):
        blind = detect(signs * ~held)
        scores[held], flagged[held] = blind.scores[held], blind.flagged[held]
    return _settled(replace(found, scores=scores, flagged=flagged), signs)


def _folds(signs: Floats, seed: int) -> list[NDArray[np.bool_]]:
    """The labelled users in parts, each with its share of both classes."""
    folds = np.lexsort([stream(seed, "folds").permutation(len(signs)), signs]).argsort() % FOLDS
    return [held for n in range(FOLDS) if (held := (folds == n) & (signs != 0)).any()]


def _settled(found: Suspicion, signs: Floats) -> Learned:
    """A known case is flagged as its label says."""
    fakes, genuine, flagged, reasons = signs > 0, signs < 0, found.flagged, dict(found.reasons)
    for user in np.flatnonzero(fakes | (genuine & flagged)).tolist():
        reasons[user] = (
            f"Labelled {'fake' if fakes[user] else 'genuine'}. {reasons.get(user, '')}".strip()
        )
    campaigns = [replace(each, users=each.users[~genuine[each.users]]) for each in found.campaigns]
    known = replace(found, flagged=(flagged | fakes) & ~genuine, reasons=reasons)
    return Learned(replace(known, campaigns=[c for c in campaigns if len(c.users)]), flagged)


def _pulled(data: Dataset, found: Suspicion, signs: Floats) -> Floats:
    near = company(data, signs)
    near += company(data, near)
    scale = np.quantile(abs(near[near != 0]), 0.9) if near.any() else 1
    return np.asarray(found.scores + PULL * np.tanh(near / scale))


def _neighbourhood(data: Dataset, signs: Floats) -> Floats:
    """The mean label, and how much of it there is, one to three items away."""
    columns, votes, weights = [], signs, abs(signs)
    for _ in range(3):
        votes, weights = company(data, votes), company(data, weights)
        columns += [votes / (weights + 0.01), votes, weights]
    return np.column_stack(columns)


def _classified(data: Dataset, found: Suspicion, signs: Floats, seed: int) -> Floats:
    """The examples' neighbourhoods are made without their own labels, a tenth at a time."""
    table = np.column_stack([_neighbourhood(data, signs), found.scores, *found.traits])
    rows = stream(seed, "examples").permutation(np.flatnonzero(signs))
    examples = table[rows]
    for part in np.array_split(np.arange(len(rows)), 10):
        hidden = signs.copy()
        hidden[rows[part]] = 0
        columns = _neighbourhood(data, hidden)[rows[part]]
        examples[part, : columns.shape[1]] = columns
    usable = ~np.isnan(examples).all(axis=0)
    trees = HistGradientBoostingClassifier(
        max_iter=150,
        learning_rate=0.05,
        max_depth=4,
        min_samples_leaf=10,
        max_features=0.3,
        l2_regularization=3,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )
    trees.fit(examples[:, usable], signs[rows] > 0)
    return np.asarray(trees.decision_function(table[:, usable]))
