"""Test instances, and a way to train a factorization machine that never sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from llmrec.core import Sampler, certify_fm
from llmrec.data import Dataset
from llmrec.data.features import Instances
from llmrec.data.readers.instances import (
    TEST,
    TRAINING,
    VALIDATION,
    Labelled,
    require_both_classes,
)
from llmrec.data.readers.libfm import Weights
from llmrec.data.split import PROTOCOLS, SplitKind, split
from llmrec.defenses.certified.robust_fm import RobustFM
from llmrec.models.base import Context
from llmrec.models.fm import FactorizationMachine
from llmrec.registry.choice import Choice
from llmrec.seeds import derive
from llmrec.serving.source import training_seed
from llmrec.training.classifier import Classifier
from llmrec.training.fit import fit_model
from llmrec.training.hooks import Hooks
from llmrec.training.validation import validator


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    test: Instances
    #: Given a model and its defence.
    train: Callable[[Choice, Choice], Weights]
    files: tuple[Path, ...]
    notes: list[str]


def classifying(data: Labelled, seed: int) -> Task:
    def train(model: Choice, defense: Choice) -> Weights:
        training, validation = data.part(TRAINING), data.part(VALIDATION)
        require_both_classes(training.labels, "training", data.name)
        require_both_classes(validation.labels, "validation", data.name)
        classifier = Classifier(**model.parts[0].settings)
        hooks = [part.create() for part in defense.parts]
        validate = partial(_quality, classifier, validation, hooks)
        classifier.learn(training, hooks, validate, training_seed(seed))
        return classifier.weights()

    sizes = np.bincount(data.parts, minlength=3)
    note = "{:,} instances for training, {:,} for validation and {:,} for test.".format(*sizes)
    return Task(data.name, data.part(TEST), train, data.files, [*data.notes, note])


def _quality(classifier: Classifier, held: Instances, defenses: list[Hooks]) -> float:
    """The AUC; and under robust training, also the accuracy that its greedy attacker leaves."""
    quality = float(roc_auc_score(held.labels, classifier.evaluate(held.matrix)[0]))
    for robust in (each for each in defenses if isinstance(each, RobustFM)):
        options = {"method": "greedy", **robust.changes._asdict()}
        found = certify_fm(*classifier.weights(), held.matrix, robust.config.budget, **options)
        quality += float((((found.scores > 0) == held.labels) & (found.status >= 0)).mean())
    return quality


def recommending(data: Dataset, model: Choice, seed: int) -> Task:
    """The recommender, asked whether each user will choose a test item, and an unseen one."""
    kind: SplitKind = "last" if "order" in data.offers else "random"
    parts = split(data, kind, seed)
    validate = validator(np.arange(data.n_users), parts.train.seen, parts.validation.seen, seed)

    def train(model: Choice, defense: Choice) -> Weights:
        fitted = fit_model(model, defense, parts.train, Context(training_seed(seed), validate))
        assert isinstance(fitted, FactorizationMachine)
        return fitted.weights()

    encoder: FactorizationMachine = model.parts[0].create()
    encoder.build(parts.train)
    if kind == "last":
        encoder.follow(parts.validation)
    users, chosen = parts.test.pairs.select("user", "item").to_numpy().astype(np.int64).T
    picky = users[data.lengths[users] < data.n_items]
    unseen = Sampler(data.matrix).negatives(picky, seed=derive(seed, "negatives"))
    users, items = np.append(users, picky), np.append(chosen, unseen)
    origins = pl.DataFrame({"user": data.user_ids[users], "item": data.item_ids[items]})
    labels = np.arange(len(users)) < len(chosen)
    test = Instances(encoder.features, encoder.instances(users, items), labels, origins)
    notes = [
        f"Split: {PROTOCOLS[kind]}.",
        "Each test item is a positive instance, with a random unseen item as a negative one.",
    ]
    return Task(data.name, test, train, data.files, notes)
