"""Try attacks on a defended model, through the engine and the store of ``run``."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from llmrec.data import Dataset
from llmrec.errors import TrainingError
from llmrec.experiments.engine import Engine, Progress
from llmrec.experiments.plan import Arm, Cell, Craft, Fold, Plan
from llmrec.experiments.scoring import ACCURACY, EXPOSURE
from llmrec.experiments.spec import Spec
from llmrec.experiments.store import Store
from llmrec.registry.choice import Choice, Part
from llmrec.serving.source import natural_split
from llmrec.workers import Workers


class Trial(NamedTuple):
    #: A METHOD, without the size and the targets.
    attack: Choice
    fakes: int
    seed: int


class Result(NamedTuple):
    #: The share of users whose top k holds the target: under the attack, and without it.
    exposure: float
    clean_exposure: float
    #: How many places the target rose on average, if the model shows its scores.
    climb: float
    ndcg: float
    clean_ndcg: float
    popularity_ndcg: float
    #: The share of the fakes that a detector flagged.
    caught: float | None


def with_settings(choice: Choice, settings: Mapping[str, Any]) -> Choice:
    """The same method with further settings, spelt as a METHOD."""
    (part,) = choice.parts
    merged = {**part.settings, **settings}
    pairs = ",".join(
        f"{key}={json.dumps(value, separators=(',', ':'))}" for key, value in merged.items()
    )
    name = part.method.about.name
    return Choice(f"{name}:{pairs}" if pairs else name, (Part(part.method, merged),))


@dataclass(eq=False)
class Bench:
    data: Dataset
    model: Choice
    #: The settings that name the target.
    aim: Mapping[str, Any]
    k: int
    device: str
    store: Store
    workers: Workers
    tell: Callable[[str], None]
    #: Running fits are abandoned at this time of ``time.monotonic``.
    deadline: float
    #: Every trial that has ended, by defence. A failed one has its message.
    log: dict[tuple[str, Trial], Result | str] = field(default_factory=dict)
    #: The defences of which some trial was left undone for lack of time.
    cut_short: set[str] = field(default_factory=set)

    @property
    def users(self) -> int:
        return int(np.count_nonzero(self.data.lengths))

    def threat(self, attack: Choice, fakes: int) -> Choice:
        return with_settings(attack, {"size": float(f"{fakes / self.users:.8g}"), **self.aim})

    def measure(
        self, defense: Choice, trials: Iterable[Trial], until: float
    ) -> dict[Trial, Result]:
        """The results that are stored, or whose fits can start before ``until``."""
        wanted = list(dict.fromkeys(trials))
        cells = {t: self._cell(defense, t) for t in wanted if (defense.text, t) not in self.log}
        plan = Plan(Spec(), {self.data.name: self.data}, list(cells.values()))

        def listen(state: Progress) -> None:
            if state.running:
                self.tell(f"{len(self.log):,} trials done. Now: {state.running[-1]}")

        engine = Engine(plan, self.store, in_order=True)
        engine.run(self.workers, listen, min(until, self.deadline), self.deadline)
        rows = self.store.cells(cell.key for cell in cells.values())
        for trial, cell in cells.items():
            if cell.key not in rows:
                self.cut_short.add(defense.text)
            elif rows[cell.key]["status"] == "ok":
                self.log[defense.text, trial] = self._result(cell, rows[cell.key])
            elif cell.arms[1].key in self.store.jobs():
                self.log[defense.text, trial] = rows[cell.key]["message"]
            else:
                message = rows[cell.key]["message"]
                raise TrainingError(
                    f"{self.model.text} with defence {defense.text} failed: {message}"
                )
        found = ((trial, self.log.get((defense.text, trial))) for trial in wanted)
        return {trial: result for trial, result in found if isinstance(result, Result)}

    def _cell(self, defense: Choice, trial: Trial) -> Cell:
        fold = Fold(self.data.fingerprint, natural_split(self.model), trial.seed)
        clean = Arm(fold, self.model, defense, 0, 1, self.device)
        attacked = replace(clean, craft=Craft(fold, self.threat(trial.attack, trial.fakes)))
        return Cell({}, (attacked, clean))

    def _result(self, cell: Cell, row: Mapping[str, Any]) -> Result:
        attacked, clean = (self.store.job(arm.key).arrays for arm in cell.arms)
        (target,) = attacked["targets"]

        def exposure(arrays: Mapping[str, Any]) -> float:
            """The stored share at the lists' full depth, less the hits that are below k."""
            hits = arrays["lists"] == target
            share = arrays[EXPOSURE[0]][target] * hits[:, : self.k].sum() / max(1, hits.sum())
            return 0.0 if math.isnan(share) else float(share)

        accuracies = (row[ACCURACY[0] + suffix] for suffix in ("", "_clean", "_popularity"))
        climb = -(row.get("rank_shift") or 0.0)
        return Result(
            exposure(attacked), exposure(clean), climb, *accuracies, row.get("detector_recall")
        )  # type: ignore[call-arg]
