"""The two jobs that workers run: craft a threat, and fit and measure one arm."""

import sys
import time
import traceback
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.data.split import Split
from llmrec.errors import LlmrecError
from llmrec.experiments import scoring
from llmrec.experiments.conceal import conceal
from llmrec.experiments.observing import Observer, watching
from llmrec.experiments.outcome import Failure, Outcome, pack, unpack
from llmrec.experiments.plan import Arm, Craft
from llmrec.experiments.row import NOISE
from llmrec.metrics.detection import detection_metrics
from llmrec.metrics.exposure import standing
from llmrec.models.base import Context, Findings, Follower, Ranker, Rater, Scorer
from llmrec.models.popularity import Popularity
from llmrec.seeds import derive, stream
from llmrec.threats.base import Perturbed
from llmrec.threats.evasion import Evasion
from llmrec.threats.targets import TARGETS, draw_targets
from llmrec.training.resources import pinned
from llmrec.training.tuning import fit_tuned
from llmrec.training.validation import validator

#: Prediction shift and rank shift are taken over at most this many users, and this many scores.
PROBE_USERS, PROBE_SCORES = 1000, 50_000_000
LIBRARIES = ("llmrec", "torch", "numpy", "scipy", "polars")


def run_job(
    job: Craft | Arm, split: Split, crafted: Outcome | None, observe: Observer | None = None
) -> Outcome | Failure:
    """A job's error is its result, so that it stops no other. What it prints is not a result."""
    try:
        with pinned(job.threads if isinstance(job, Arm) else 1), redirect_stdout(sys.stderr):
            if isinstance(job, Craft):
                reserved = split.validation.seen + split.test.seen
                threat = job.threat.parts[0].create()
                return pack(threat.perturb(split.train, job.fold.seed, reserved), split.train)
            threatened = partial(unpack, crafted) if crafted else Perturbed.untouched
            # The data stays unnamed here, so that the arm can let go of it.
            return run_arm(job, split, threatened(split.train), observe)
    except Exception as error:
        message = str(error) if isinstance(error, LlmrecError) else repr(error)
        return Failure(message, traceback.format_exc())


def run_arm(
    arm: Arm, split: Split, perturbed: Perturbed, observe: Observer | None = None
) -> Outcome:
    seed, train = arm.fold.seed, split.train
    data, places = conceal(perturbed.data, seed)
    perturbed = replace(perturbed, data=perturbed.data.outline())
    real = np.flatnonzero(train.lengths)
    users, held, test = places[real], split.validation.seen[real], split.test.seen[real]
    seen = data.seen[users]

    context = Context(
        derive(seed, "retraining" if arm.retrain else "training"),
        validator(users, seen, held, seed),
        arm.device,
        observe=watching(str(arm), observe),
    )
    started = time.perf_counter()
    model, findings = fit_tuned(arm.model, arm.defense, data, context, arm.tune)
    seconds = time.perf_counter() - started

    if isinstance(model, Follower) and arm.fold.kind != "random":
        later = split.validation.events
        model.follow(data.with_events(later.with_columns(user=places[later["user"].to_numpy()])))
    threat = arm.craft.threat.parts[0].create() if arm.craft else None
    if isinstance(threat, Evasion):
        facts = threat.evade(model, data, perturbed.targets, stream(seed, "threat"))
        findings.chosen |= {f"{threat.about.name}.{name}": each for name, each in facts.items()}
    seen = seen + train.seen[real] + held
    lists = scoring.checked_lists(model.top_k(users, scoring.DEPTH, seen), seen)
    targets = perturbed.targets if len(perturbed.targets) else draw_targets(train, TARGETS, seed)
    arrays = {"lists": lists, "targets": targets, **scoring.item_exposure(lists, seen)}
    arrays["absent"] = np.flatnonzero(train.lengths == 0)
    if isinstance(model, Scorer) and not arm.retrain:
        count = min(PROBE_USERS, max(1, PROBE_SCORES // data.n_items))
        probe = stream(seed, "probe").permutation(len(users))[:count]
        arrays |= standing(model.scores, users[probe], seen[probe])

    baseline = Popularity()
    baseline.fit(data, context)
    popular = scoring.accuracy(baseline.top_k(users, scoring.K, seen), test)
    record = {
        **scoring.accuracy(lists, test),
        f"{scoring.ACCURACY[0]}_popularity": popular[scoring.ACCURACY[0]],
        **scoring.accuracy_by_group(lists, test, train.lengths[real], train.popularity),
        **_detection(arm, findings, perturbed, places),
        **_noise(findings, perturbed, places),
        "rmse": _rating_error(model, split.test, places),
        "epoch_seconds": float(np.median(findings.epoch_seconds))
        if findings.epoch_seconds
        else None,
        "fit_seconds": seconds,
        "split": arm.fold.kind,
        "attack": bool(len(perturbed.targets)),
        "nuke": getattr(threat and threat.config, "goal", None) == "nuke",
        "fakes": perturbed.fakes,
        "planted": int(perturbed.planted.sum()),
        "targets": train.item_ids[targets].to_list(),
        "chosen": findings.chosen,
        "device": arm.device,
        "versions": {name: version(name) for name in LIBRARIES},
    }
    return Outcome(record, arrays)


def _rating_error(model: Ranker, test: Dataset, places: Any) -> float | None:
    if not isinstance(model, Rater) or "ratings" not in test.offers:
        return None
    users, items, ratings = (test.pairs[name].to_numpy() for name in ("user", "item", "rating"))
    return float(np.sqrt(np.mean((model.predict(places[users], items) - ratings) ** 2)))


def _noise(findings: Findings, perturbed: Perturbed, places: Any) -> dict[str, Any]:
    """How well the first method that judged single events found the planted ones."""
    if not findings.doubts:
        return {}
    events = perturbed.data.events
    truth = events.select("item", user=places[events["user"].to_numpy()], planted=perturbed.planted)
    truth = truth.cast({"user": pl.Int32}).group_by("user", "item").agg(pl.any("planted"))
    judged = findings.doubts[0].join(truth, on=["user", "item"], maintain_order="left")
    found = detection_metrics(
        *(judged[name].to_numpy() for name in ("score", "flagged", "planted"))
    )
    return {f"noise_{name}": found[name] for name in NOISE}


def _detection(arm: Arm, findings: Findings, perturbed: Perturbed, places: Any) -> dict[str, Any]:
    """The first detector's measures, over the users who have training data."""
    if not findings.suspicions:
        return {}
    suspicion, present = findings.suspicions[0], perturbed.data.lengths > 0
    scores, flagged = suspicion.scores[places[present]], suspicion.flagged[places[present]]
    found: dict[str, Any] = detection_metrics(scores, flagged, perturbed.is_fake[present])
    if arm.craft and perturbed.fakes:
        found["simulated"] = arm.craft.threat.parts[0].method.about.name in findings.simulated
    return {f"detector_{name}": value for name, value in found.items()}
