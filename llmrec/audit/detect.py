"""``llmrec.detect``: score every user of a log."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from loky import cpu_count

from llmrec.data import Dataset
from llmrec.data.export import for_spreadsheets
from llmrec.data.load import Source, load
from llmrec.defenses.base import Detector
from llmrec.errors import MethodError, SpecError
from llmrec.llm.oversight import JobProgress, Oversight, announce
from llmrec.metrics.detection import detection_metrics
from llmrec.models.base import Context, Findings, Suspicion
from llmrec.output import OutputFolder, Place
from llmrec.registry.catalogue import methods
from llmrec.registry.choice import Choice, choose
from llmrec.registry.needs import check_needs
from llmrec.registry.plugins import load_plugins
from llmrec.seeds import check_seed
from llmrec.serving.source import hold_out, natural_split, validating_if_asked
from llmrec.training.fit import fit_model
from llmrec.training.resources import pick_device, pinned
from llmrec.workers import Cluster, Inline

DEFAULT = "semantic"
FORMAT = 1
USERS, EXACT, SUMMARY = "users.csv", "users.parquet", "summary.json"


@dataclass(frozen=True, eq=False)
class Detection:
    #: ``user, score, flagged, campaign, reason`` by falling score. An unscored user's is null.
    users: pl.DataFrame
    #: Counts, the method's settings and findings, and ``measures`` if the data has labels.
    summary: dict[str, Any]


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
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    ray: str | None = None,
    plugins: Iterable[Place] = (),
    progress: Callable[[JobProgress], None] = announce,
    **read: Any,
) -> Detection:
    """Score every user, and write the result to the folder ``out`` if that is given.

    A local language model has ``threads`` threads, by default one for each core. With ``ray``, its
    batches run on that cluster, by default with one thread each. Labels in the data are only used
    to grade the result. ``read`` is for ``llmrec.load``.
    """
    load_plugins(plugins)
    check_seed(seed)
    if threads is not None and threads < 1:
        raise SpecError(f"threads must be at least 1, not {threads}.")
    choice = _detecting(choose(method, "defense"))
    device, log = pick_device(device), load(data, **read)
    check_needs(log, choice.parts)
    folder = None if out is None else OutputFolder(out, [USERS, EXACT, SUMMARY], log.files)

    findings = Findings()
    where = (
        Cluster(ray, None, threads or 1, device != "cpu") if ray else _Here(threads or cpu_count())
    )
    with closing(where), pinned(1):
        oversight = Oversight(progress, where)
        given = {"device": device, "oversight": oversight, "findings": findings}
        suspicion = _suspect(choice, log.with_events(log.events), seed, given)

    summary = {
        "format": FORMAT,
        "data": log.name,
        "method": choice.text,
        "methods": choice.identity,
        "seed": seed,
        "users": log.n_users,
        "flagged": int(suspicion.flagged.sum()),
        "unscored": int(np.isnan(suspicion.scores).sum()),
        "findings": findings.chosen,
        "simulated": sorted(findings.simulated),
        "measures": _graded(log, suspicion),
    }
    found = Detection(_table(log, suspicion, choice.parts[0].method.about.name), summary)
    if folder:
        with (
            folder.write(USERS) as table,
            folder.write(EXACT) as exact,
            folder.write(SUMMARY) as text,
        ):
            for_spreadsheets(found.users).write_csv(table)
            found.users.write_parquet(exact)
            text.write_text(json.dumps(summary, indent=2), encoding="utf-8")
    return found


def _detecting(choice: Choice) -> Choice:
    method = choice.parts[0].method if len(choice.parts) == 1 else None
    if not method or not (issubclass(method, Detector) or method.about.family == "detection"):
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


def _table(log: Dataset, suspicion: Suspicion, name: str) -> pl.DataFrame:
    reasons = [suspicion.reasons.get(user) for user in range(log.n_users)]
    table = log.user_ids.to_frame("user").with_columns(
        score=pl.Series(suspicion.scores, nan_to_null=True),
        flagged=pl.Series(suspicion.flagged),
        campaign=pl.lit(None, pl.String),
        reason=pl.Series(reasons, dtype=pl.String),
    )
    reason = (
        pl.when(pl.col("score").is_null())
        .then("unscored: " + pl.col("reason"))
        .when(pl.col("flagged") & pl.col("reason").is_null())
        .then(pl.lit(f"above the threshold of {name}"))
        .otherwise("reason")
    )
    table = table.with_columns(reason=reason)
    return table.sort("score", descending=True, nulls_last=True, maintain_order=True)


def _graded(log: Dataset, suspicion: Suspicion) -> dict[str, float | None] | None:
    if log.labels is None:
        return None
    labelled = log.user_ids.to_frame("user").with_row_index().join(log.labels, on="user")
    rows, fake = labelled["index"].to_numpy(), labelled["label"].to_numpy() == 1
    return detection_metrics(suspicion.scores[rows], suspicion.flagged[rows], fake)
