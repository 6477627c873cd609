"""What the benchmark fixes: data, splits, model, threats, targets and seeds."""

import hashlib
import json
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel

from llmrec.data import Dataset
from llmrec.data.load import load
from llmrec.data.split import split
from llmrec.errors import DataError, SpecError, suggest
from llmrec.output import Place


class Task(BaseModel, frozen=True):
    data: str
    #: As a share of the real users.
    fakes: float
    targets: list[str]
    #: Fingerprints of the events, and of their splits under all the seeds.
    events: str
    splits: str


class Standard(BaseModel, frozen=True):
    version: int
    model: str
    seeds: list[int]
    attacks: list[str]
    noise: str
    sizes: dict[str, list[Task]]

    def tasks(self, size: str) -> list[Task]:
        if size not in self.sizes:
            raise SpecError(f"The benchmark has no size {size!r}. {suggest(size, self.sizes)}")
        return self.sizes[size]

    def spec(self, size: str, folder: Place | None) -> dict[str, Any]:
        """The keys for ``llmrec.run``, once the data has been checked."""
        parts = []
        for task in self.tasks(size):
            budget = f"size={task.fakes},target_items={json.dumps(task.targets)}"
            attacks = [f"{each}{',' if ':' in each else ':'}{budget}" for each in self.attacks]
            data = {"source": self._checked(task, folder), "name": task.data}
            parts.append({"data": data, "threats": [*attacks, self.noise]})
        fixed = {"models": self.model, "seeds": self.seeds, "split": "random", "floors": "first"}
        return fixed | {"parts": parts}

    def fingerprints(self, data: Dataset) -> tuple[str, str]:
        splits = (split(data, "random", seed) for seed in self.seeds)
        parts = [each.fingerprint for s in splits for each in (s.train, s.validation, s.test)]
        return data.fingerprint[:16], hashlib.sha256("".join(parts).encode()).hexdigest()[:16]

    def _checked(self, task: Task, folder: Place | None) -> Dataset:
        source = (
            task.data if folder is None or task.data == "synthetic" else Path(folder, task.data)
        )
        data = bare(load(source))
        events, splits = self.fingerprints(data)
        if events != task.events:
            raise DataError(
                f"{source} is not the benchmark's {task.data}: its {len(data):,} events have the "
                f"fingerprint {events}, and not {task.events}. Use an unchanged copy, or `llmrec "
                "run` for other data."
            )
        if splits != task.splits:
            raise DataError(
                f"This installation splits {task.data} differently from version {self.version} of "
                "the benchmark, so its figures could not be compared. Upgrade llmrec and NumPy."
            )
        return data


def bare(data: Dataset) -> Dataset:
    """The events alone, in an order that does not depend on how they were stored."""
    events = data.to_frame().select(pl.selectors.matches("^(user|item|rating|time)$"))
    return replace(load(events.sort(pl.all())), synthetic=data.synthetic)


STANDARD = Standard(**tomllib.loads(Path(__file__).with_name("standard.toml").read_text("utf-8")))
