"""Runs the jobs of a plan that the store lacks, and saves each cell as soon as it can."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from llmrec.data.split import Split, split
from llmrec.experiments.jobs import run_job
from llmrec.experiments.observing import Observer
from llmrec.experiments.outcome import Failure, Outcome
from llmrec.experiments.plan import Arm, Cell, Craft, Fold, Plan
from llmrec.experiments.row import make_row
from llmrec.experiments.store import Store
from llmrec.workers import Lost, Running, Workers


@dataclass(frozen=True)
class Progress:
    """The state of a run, sent whenever it changes."""

    jobs: int
    jobs_done: int
    #: What the workers are doing, in words.
    running: tuple[str, ...]
    #: The rows of the cells that have just ended.
    ended: tuple[dict[str, Any], ...] = ()
    #: The labels of the cells that wait for a running fit.
    active: tuple[dict[str, Any], ...] = ()
    #: Only at the start: every cell, as ``dry_run`` lists them.
    planned: tuple[dict[str, Any], ...] = ()


Listener = Callable[[Progress], None]


class Engine:
    def __init__(
        self, plan: Plan, store: Store, in_order: bool = False, observe: Observer | None = None
    ) -> None:
        """``in_order`` ends the cells one by one, for a run that may be cut short."""
        self.store, self._observe = store, observe
        finished, stored = store.finished(), store.jobs()
        self._planned = tuple(plan.states(finished))
        self._cells = {c.key: c for c in plan.cells if not c.skipped and c.key not in finished}
        #: The jobs still to start. A fold's come together, so that its split is made once.
        self.queue: dict[str, Craft | Arm] = {}
        self._waiting: dict[str, list[Cell]] = defaultdict(list)
        by_fold: dict[Fold, dict[str, Craft | Arm]] = defaultdict(dict)
        for cell in self._cells.values():
            for arm in (arm for arm in cell.arms if arm.key not in stored):
                self._waiting[arm.key].append(cell)
                for job in (arm.craft, arm):
                    if job and job.key not in stored:
                        by_fold[arm.fold].setdefault(job.key, job)
        for jobs in by_fold.values():
            self.queue |= (
                jobs if in_order else sorted(jobs.items(), key=lambda item: _turn(item[1]))
            )
        self._open = set(self.queue)
        self._failures: dict[str, Failure] = {}

        sets = {data.fingerprint: data for data in plan.data.values()}
        self._split: Callable[[Fold], Split] = lru_cache(maxsize=2)(
            lambda fold: split(sets[fold.fingerprint], fold.kind, fold.seed)
        )

    def run(
        self,
        workers: Workers,
        listener: Listener,
        last_start: float = math.inf,
        deadline: float = math.inf,
    ) -> None:
        """No job starts after ``last_start``, and none is waited for after ``deadline``."""
        total, running = len(self.queue), Running[Craft | Arm](workers)

        def tell(jobs: list[Craft | Arm], ended: tuple[dict[str, Any], ...] = ()) -> None:
            active = tuple(cell.labels for job in jobs for cell in self._waiting.get(job.key, ()))
            listener(Progress(total, total - len(self._open), tuple(map(str, jobs)), ended, active))

        ended = self._settle(list(self._cells.values()))
        listener(Progress(total, 0, (), ended, planned=self._planned))
        while self._open:
            while running.has_room and time.monotonic() < last_start and (job := self._next()):
                craft = job.craft if isinstance(job, Arm) else None
                if craft and craft.key in self._failures:
                    tell(running.tags, self._finish(job, self._failures[craft.key]))
                    continue
                tell([*running.tags, job])
                parts, crafted = self._split(job.fold), None
                if craft:  # which holds the events to train on
                    crafted = self.store.job(craft.key)
                    parts = replace(parts, train=parts.train.outline())
                running.start(job, run_job, job, parts, crafted, self._observe)
            if not running.tags:
                return
            for job, result in running.ended(deadline):
                tell(running.tags, self._finish(job, result))
            if time.monotonic() > deadline:
                return

    def _next(self) -> Craft | Arm | None:
        for key, job in self.queue.items():
            if isinstance(job, Craft) or not job.craft or job.craft.key not in self._open:
                return self.queue.pop(key)
        return None

    def _finish(
        self, job: Craft | Arm, result: Outcome | Failure | Lost
    ) -> tuple[dict[str, Any], ...]:
        if isinstance(result, Lost):
            result = Failure(str(result), str(result.error))
        if isinstance(result, Failure):
            self._failures[job.key] = result
        else:
            self.store.save_job(job.key, result)
        self._open.remove(job.key)
        return self._settle(self._waiting.pop(job.key, []))

    def _settle(self, cells: list[Cell]) -> tuple[dict[str, Any], ...]:
        """Save those of the cells whose arms have all ended."""
        ended = []
        for cell in cells:
            keys = [arm.key for arm in cell.arms]
            if cell.key not in self._cells or self._open.intersection(keys):
                continue
            del self._cells[cell.key]
            if failure := next((self._failures[k] for k in keys if k in self._failures), None):
                row: dict[str, Any] = {"status": "failed", "message": failure.message}
            else:
                row = make_row(*map(self.store.job, keys), threatened=keys[0] != keys[1])
            self.store.save_cell(cell.key, row, failure.traceback if failure else "")
            ended.append(cell.labels | row)
        return tuple(ended)


def _turn(job: Craft | Arm) -> tuple[bool, bool]:
    """Threats first; and the quick, undefended fits last, so that workers end together."""
    return isinstance(job, Arm), isinstance(job, Arm) and not job.defense.parts
