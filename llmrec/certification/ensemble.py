"""Certify PORE's lists against fake users. Votes are counted in parallel, and kept as they come."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from llmrec.certification.result import Certification
from llmrec.core import ranking_metrics
from llmrec.data import Dataset
from llmrec.data.split import PROTOCOLS, Split, split
from llmrec.defenses.certified.pore import Pore
from llmrec.errors import LlmrecError, TrainingError
from llmrec.experiments.outcome import Outcome
from llmrec.experiments.plan import PROTOCOL
from llmrec.experiments.store import Store
from llmrec.metrics.certified import certified_hits, fake_mass, vote_bounds
from llmrec.models.base import Context, Floats, Seen
from llmrec.models.votes import Votes
from llmrec.registry.choice import Choice
from llmrec.report.document import counted
from llmrec.serving.source import natural_split, training_seed
from llmrec.training.fit import fit_model
from llmrec.training.resources import pinned
from llmrec.training.validation import validator
from llmrec.workers import Lost, Running, local_workers

#: Samples in a job.
JOB = 100


@dataclass(frozen=True, eq=False)
class Election:
    """``defense`` is pore, and then any defences of each sample's model."""

    model: Choice
    defense: Choice
    parts: Split
    seed: int

    @property
    def pore(self) -> Pore:
        made: Pore = self.defense.parts[0].create()
        return made

    def key(self, samples: range) -> str:
        """Not of the number of samples, so that a larger run reuses a smaller one's."""
        own, *inner = self.defense.identity
        own = own | {"settings": own["settings"] | {"samples": [samples.start, samples.stop]}}
        data = self.parts.train.fingerprint, self.parts.validation.fingerprint
        identity = PROTOCOL, data, self.model.identity, own, inner, self.seed
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()

    def count(self, samples: range) -> Outcome | LlmrecError:
        """A mistake is a result, since another worker would only repeat it."""
        train, held = self.parts.train, self.parts.validation
        validate = validator(np.arange(train.n_users), train.seen, held.seen, self.seed)
        fit = partial(fit_model, self.model, replace(self.defense, parts=self.defense.parts[1:]))
        try:
            with pinned(1):
                votes = self.pore.count(
                    fit, train, Context(training_seed(self.seed), validate), samples
                )
        except LlmrecError as error:
            return error
        return Outcome({}, {"counts": votes.data, "items": votes.indices, "starts": votes.indptr})


def certify_ensemble(
    data: Dataset,
    model: Choice,
    defense: Choice,
    store: Store,
    tell: Callable[[str], None],
    *,
    budget: int,
    k: int,
    confidence: float,
    seed: int,
    workers: int | None,
) -> Certification:
    kind = natural_split(model)
    parts = split(data, kind, seed)
    election, train = Election(model, defense, parts, seed), parts.train
    config, size = election.pore.config, election.pore.sample_size(train)
    votes = _gather(election, store, workers, tell)

    users = np.flatnonzero(parts.test.lengths)
    test, seen = parts.test.seen[users], (train.seen + parts.validation.seen)[users]
    own = votes[users] - votes[users].multiply(seen)
    wanted = own.multiply(test).tocsr()
    risk = (1 - confidence) / (data.n_users * data.n_items)
    lower = vote_bounds(_largest(wanted, k), config.samples, risk)[0]
    upper = vote_bounds(_largest(own - wanted, k), config.samples, risk)[1]
    present, relevant = int(np.count_nonzero(train.lengths)), np.diff(test.indptr)
    hits = [
        certified_hits(lower, upper, fake_mass(present, size, fakes), config.votes)
        for fakes in range(budget + 1)
    ]
    recall = ranking_metrics(Votes(votes).top_k(users, k, seen), test, k)["recall"]
    observed = np.rint(recall * relevant).astype(np.int64)
    curve = pl.DataFrame(
        {
            "fakes": np.arange(budget + 1),
            "certified_precision": np.mean(hits, axis=1) / k,
            "certified_recall": np.mean(hits / relevant, axis=1),
        }
    )
    verdicts = pl.DataFrame(
        {"user": data.user_ids[users], "test_items": relevant, "hits": observed}
        | {f"certified_hits_{fakes}": each for fakes, each in enumerate(hits)}
    )
    precision = float(observed.mean() / k)
    sure = curve.filter(pl.col("certified_precision") > 0, pl.col("fakes") > 0)
    finding = f"pore over {model.text} has precision@{k} {precision:.4f}. "
    if len(sure):
        ends = sure[sorted({0, len(sure) - 1})].rows()
        kept = (f"{p:.4f} against {counted(fakes, 'fake user')}" for fakes, p, _ in ends)
        finding += f"It is certified to keep {', and '.join(kept)}."
    elif budget:
        finding += (
            "Nothing is certified against a fake user: try more samples, or fewer users in each."
        )
    summary: dict[str, Any] = {
        "finding": finding.strip(),
        "assumed": [
            f"Up to {counted(budget, 'fake user')} join the {present:,} real ones in training, "
            "each with any events on the catalogue's items. Real users' events are unchanged.",
            f"Lists are those of the exact ensemble over all samples of {size:,} users, which "
            f"{config.samples:,} random samples estimate.",
        ],
        "guaranteed": [
            f"With confidence {confidence:g}, for all users at once, each user's top {k} keeps at "
            "least the certified number of their test items under every such attack.",
            "Nothing is proved of the list's other places, into which a target may be pushed.",
        ],
        "notes": [f"Split: {PROTOCOLS[kind]}. Training and validation items are masked."],
        "model": model.text,
        "defense": defense.text,
        "budget": budget,
        "k": k,
        "confidence": confidence,
        "samples": config.samples,
        "sample_users": size,
        "precision": precision,
        "recall": float(recall.mean()),
    }
    return Certification(curve, verdicts, summary)


def _gather(
    election: Election, store: Store, workers: int | None, tell: Callable[[str], None]
) -> csr_array[np.int32]:
    every, shape = range(election.pore.config.samples), election.parts.train.matrix.shape
    jobs = {election.key(job): job for job in (every[n : n + JOB] for n in every[::JOB])}
    stored = store.jobs()
    queue = [key for key in reversed(jobs) if key not in stored]
    with closing(local_workers(len(queue), workers)) as pool:
        running = Running[str](pool)
        while queue or running.tags:
            done = len(jobs) - len(queue) - len(running.tags)
            tell(f"Voting: {done * JOB:,} of {len(every):,} samples")
            while queue and running.has_room:
                running.start(key := queue.pop(), election.count, jobs[key])
            for key, result in running.ended():
                if isinstance(result, LlmrecError):
                    raise result
                if isinstance(result, Lost):
                    raise TrainingError(f"A model of the ensemble failed: {result.error!r}.")
                store.save_job(key, result)
    votes: Any = csr_array(shape, dtype=np.int32)
    for arrays in (store.job(key).arrays for key in jobs):
        votes = votes + csr_array((arrays["counts"], arrays["items"], arrays["starts"]), shape)
    return csr_array(votes)


def _largest(votes: Seen, k: int) -> Floats:
    """Each row's ``k`` largest entries, falling, padded with zeros."""
    rows = np.arange(votes.shape[0]).repeat(np.diff(votes.indptr))
    values = votes.data[np.lexsort([-votes.data, rows])]
    places, largest = np.arange(len(rows)) - votes.indptr[rows], np.zeros((votes.shape[0], k))
    largest[rows[places < k], places[places < k]] = values[places < k]
    return largest
