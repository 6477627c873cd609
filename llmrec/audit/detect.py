"""``llmrec.detect``: score every user of a log."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from loky import cpu_count
from numpy.typing import NDArray

from llmrec import core
from llmrec.audit.impact import exposures
from llmrec.audit.learning import cross_validated, learn
from llmrec.audit.sections import document
from llmrec.audit.stored import CAMPAIGNS, EXACT, FORMAT, ITEMS, SUMMARY, USERS
from llmrec.audit.tables import Detection, describe, item_table, user_table
from llmrec.data import Dataset
from llmrec.data.allowed import Allow, allow_files, read_allowed
from llmrec.data.load import Source, load
from llmrec.data.options import ReadOptions, absolute
from llmrec.defenses.base import Detector
from llmrec.errors import MethodError
from llmrec.llm.oversight import JobProgress, Oversight, announce
from llmrec.metrics.detection import detection_metrics
from llmrec.models.base import Context, Findings, Floats, Suspicion
from llmrec.output import OutputFolder, Place
from llmrec.registry.catalogue import methods
from llmrec.registry.choice import Choice, choose
from llmrec.registry.declaration import Method
from llmrec.registry.needs import check_needs
from llmrec.registry.plugins import load_plugins
from llmrec.report.bundle import REPORT, as_json, write_bundle
from llmrec.seeds import check_seed
from llmrec.serving.source import hold_out, natural_split, validating_if_asked
from llmrec.training.fit import fit_model
from llmrec.training.resources import pick_device, pinned
from llmrec.workers import Cluster, Inline, check_count

DEFAULT = "auto"


class _Here(Inline):
    """Only a language model's batches get many threads. On a busy machine, the small steps of a
    classifier spend far longer waiting for one another than working.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with pinned(self._threads):
            return super().submit(function, *arguments)


def detect(
    data: Source,
    method: str = DEFAULT,
    *,
    out: Place | None = None,
    allow: Allow = None,
    impact: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    ray: str | None = None,
    plugins: Iterable[Place] = (),
    progress: Callable[[JobProgress], None] = announce,
    **read: Any,
) -> Detection:
    """Score every user, and write the result to the folder ``out`` if that is given.

    ``allow`` is a table or a list of users who are never flagged. ``impact`` is a model with which
    to measure the exposure that each campaign bought. A detector that can learns from the file
    ``labels``; labels that merely come with the data only grade the result.

    The core and a local language model have ``threads`` threads, by default one for each core. With
    ``ray``, that model's batches run on the cluster. ``read`` is for ``llmrec.load``.
    """
    load_plugins(plugins)
    check_seed(seed)
    check_count("threads", threads)
    choice = _detecting(choose(method, "defense"))
    device, log = pick_device(device), load(data, **read)
    check_needs(log, choice.parts)
    allowed, victim = read_allowed(allow, log), impact and choose(impact, "model")
    if victim:
        check_needs(log, victim.parts)
    names = [USERS, ITEMS, CAMPAIGNS, REPORT, EXACT, SUMMARY]
    folder = None if out is None else OutputFolder(out, names, [*log.files, *allow_files(allow)])

    findings = Findings()
    where = (
        Cluster(ray, None, threads or 1, device != "cpu") if ray else _Here(threads or cpu_count())
    )
    blind, signs = log.with_events(log.events), _signs(log)
    with closing(where), pinned(1), core.limits(threads or cpu_count()):
        given = {"device": device, "oversight": Oversight(progress, where), "findings": findings}

        def suspect(known: Floats | None) -> Suspicion:
            return _suspect(choice, blind, seed, given | {"allowed": allowed, "known": known})

        if taught := read.get("labels") and getattr(choice.parts[0].method, "learns", False):
            suspicion, flags = cross_validated(suspect, signs, seed)
        else:
            flags = (suspicion := suspect(None)).flagged
        measures, unaided = _graded(suspicion.scores, flags, signs), None
        if read.get("labels") and suspicion.traits and not taught:
            suspicion, flags = learn(blind, suspicion, signs, seed)
            measures, unaided = _graded(suspicion.scores, flags, signs), measures
        suspicion = _sparing(suspicion, log.user_ids.is_in(list(allowed)).to_numpy())
        seen = blind.seen
        campaigns = [describe(blind, *each, seen) for each in enumerate(suspicion.campaigns)]
        bought = exposures(blind, suspicion.campaigns, victim, seed, device) if victim else []
    for campaign, exposure in zip(campaigns, bought, strict=False):
        campaign["exposure"] = exposure

    summary = {
        "format": FORMAT,
        "data": log.name,
        "source": _source(data, read, allow, impact),
        "method": choice.text,
        "methods": choice.identity,
        "seed": seed,
        "users": log.n_users,
        "flagged": int(suspicion.flagged.sum()),
        "campaigns": len(campaigns),
        "unscored": int(np.isnan(suspicion.scores).sum()),
        "allowed": len(allowed),
        "findings": findings.chosen,
        "simulated": sorted(findings.simulated),
        "measures": measures,
        "unaided": unaided,
        "cross_validated": bool(taught or unaided),
    }
    users = user_table(log, suspicion, choice.parts[0].method.about.name)
    found = Detection(users, item_table(blind, suspicion), campaigns, summary)
    if folder:
        others = {EXACT: users.write_parquet, CAMPAIGNS: as_json(campaigns)}
        tables = {USERS: users, ITEMS: found.items}
        write_bundle(folder, document(blind, found), tables, (SUMMARY, summary), others)
    return found


def _source(
    data: Source, read: dict[str, Any], allow: Allow, impact: str | None
) -> dict[str, Any] | None:
    """What a reviewer needs to open the log again and to repeat the audit, if all is in files."""
    if not isinstance(data, str | PathLike) or not isinstance(allow, str | PathLike | None):
        return None
    options = ReadOptions.checked(read).located().model_dump(mode="json", exclude_defaults=True)
    allowed = None if allow is None else absolute(allow)
    return {"data": absolute(data), "read": options, "allow": allowed, "impact": impact}


def detects(method: type[Method]) -> bool:
    return issubclass(method, Detector) or method.about.family == "detection"


def _detecting(choice: Choice) -> Choice:
    if len(choice.parts) != 1 or not detects(choice.parts[0].method):
        able = ", ".join(entry["name"] for entry in methods() if entry["family"] == "detection")
        raise MethodError(f"{choice.text} is not one detector of users. These are: {able}.")
    return choice


def _suspect(choice: Choice, data: Dataset, seed: int, given: dict[str, Any]) -> Suspicion:
    """A method that detects while a recommender trains is given one to train."""
    part = choice.parts[0]
    if issubclass(part.method, Detector):

        def score(data: Dataset, context: Context) -> Suspicion:
            suspicion: Suspicion = part.create().detect(data, replace(context, **given))
            return suspicion

        return validating_if_asked(score, data, seed)[1]
    backbone = choose(choice.baseline or "mf", "model")
    check_needs(data, backbone.parts)
    train, _, context = hold_out(data, seed, natural_split(backbone))
    context = replace(context, **given)
    fit_model(backbone, choice, train, context)
    if not context.findings.suspicions:
        raise MethodError(f"{choice.text} scored no users. Make it a Detector.")
    return context.findings.suspicions[0]


def _sparing(suspicion: Suspicion, allowed: NDArray[np.bool_]) -> Suspicion:
    """Whatever the method, and whatever was learned from labels."""
    reasons = dict.fromkeys(np.flatnonzero(allowed).tolist(), "On the allow list.")
    flagged = suspicion.flagged & ~allowed
    return replace(suspicion, flagged=flagged, reasons={**suspicion.reasons, **reasons})


def _signs(log: Dataset) -> Floats:
    """1 for a user who is labelled fake, -1 for one who is labelled genuine, and else 0."""
    if log.labels is None:
        return np.zeros(log.n_users)
    signs = 2.0 * log.labels["label"] - 1
    return log.user_ids.replace_strict(log.labels["user"], signs, default=0.0).to_numpy()


def _graded(
    scores: Floats, flagged: NDArray[np.bool_], signs: Floats
) -> dict[str, float | None] | None:
    known = signs != 0
    return (
        detection_metrics(scores[known], flagged[known], signs[known] > 0) if known.any() else None
    )
