"""From a spec to its cells, and to the jobs that they share. Everything is checked here."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from llmrec.data import Dataset
from llmrec.data.load import load
from llmrec.data.split import SplitKind, check_split, split_for
from llmrec.errors import IncompatibleError, SpecError
from llmrec.experiments.spec import Grid, Source, Spec
from llmrec.experiments.store import NO_FLOOR
from llmrec.registry.catalogue import Kind
from llmrec.registry.choice import NONE, Choice, choose, find, sweep
from llmrec.registry.needs import check_needs
from llmrec.registry.plugins import load_plugins
from llmrec.training.tuning import check_tuning

#: Raise this when the same methods would give other numbers: a change to splits, training or
#: measures. Stored results of another protocol still open, and are not reused.
PROTOCOL = 1
MOST_CELLS = 1_000_000


def _key(*identity: Any) -> str:
    return hashlib.sha256(json.dumps([PROTOCOL, *identity], sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Fold:
    """One split of one data set."""

    fingerprint: str
    kind: SplitKind
    seed: int


@dataclass(frozen=True, eq=False)
class Craft:
    """The job of applying a threat to a fold's training data."""

    fold: Fold
    threat: Choice

    @cached_property
    def key(self) -> str:
        return _key("craft", vars(self.fold), self.threat.identity)

    def __str__(self) -> str:
        return f"{self.threat.text}, seed {self.fold.seed}"


@dataclass(frozen=True, eq=False)
class Arm:
    """The job of fitting one model and measuring it."""

    fold: Fold
    model: Choice
    defense: Choice
    tune: int
    threads: int
    device: str
    craft: Craft | None = None
    #: A clean fit with another training seed, which shows what retraining alone changes.
    retrain: bool = False

    @cached_property
    def key(self) -> str:
        methods = self.model.identity, self.defense.identity, self.craft and self.craft.key
        settings = self.tune, self.threads, self.device.partition(":")[0], self.retrain
        return _key("arm", vars(self.fold), methods, settings)

    def __str__(self) -> str:
        setting = self.craft.threat.text if self.craft else "retrained" if self.retrain else "clean"
        return f"{self.model.text}, {setting}, defence {self.defense.text}, seed {self.fold.seed}"


@dataclass(frozen=True, eq=False)
class Cell:
    """One row of the results."""

    #: data, model, threat, defense and seed, as the user wrote them.
    labels: dict[str, Any]
    #: The arm under the threat, the clean arm and the retrained arm. Without a threat, the first
    #: is the second. A cell without a floor has no retrained arm.
    arms: tuple[Arm, ...]
    #: Why it cannot run.
    skipped: str | None = None

    @property
    def key(self) -> str:
        return self.arms[0].key + ("" if self.arms[-1].retrain else NO_FLOOR)


@dataclass(frozen=True, eq=False)
class Plan:
    spec: Spec
    #: By name.
    data: dict[str, Dataset]
    cells: list[Cell]

    def states(self, finished: set[str]) -> list[dict[str, Any]]:
        """Each cell's labels, its ``status`` before a run, and why it is skipped."""
        rows = []
        for cell in self.cells:
            status = "skipped" if cell.skipped else "done" if cell.key in finished else "to do"
            rows.append({**cell.labels, "status": status, "message": cell.skipped})
        return rows


def make_plan(spec: Spec, device: str, read: Mapping[str, Any] | None = None) -> Plan:
    """``read`` holds reading options for every data set."""
    load_plugins(spec.plugins)
    check_tuning(spec.tune)
    methods = [_methods(grid) for grid in spec.grids]
    size = len(set(spec.seeds)) * sum(
        len(grid.data) * math.prod(map(len, own))
        for grid, own in zip(spec.grids, methods, strict=True)
    )
    if size > MOST_CELLS:
        raise SpecError(f"The grid has {size:,} cells, and the limit is {MOST_CELLS:,}. Split it.")
    shelf, cells = _Shelf(read or {}), dict[tuple[Any, ...], Cell]()
    for grid, own in zip(spec.grids, methods, strict=True):
        for cell in _cells(spec, dict(map(shelf.take, grid.data)), *own, device):
            cells.setdefault(tuple(cell.labels.values()), cell)
    return Plan(spec, shelf.sets, list(cells.values()))


def _methods(grid: Grid) -> tuple[list[Choice], list[Choice], list[Choice]]:
    models = _choices(grid.models, "model")
    threats = _choices([NONE, *grid.threats], "threat")
    defenses = _choices([NONE, *grid.defenses], "defense")
    if "models" not in grid.model_fields_set:
        models = _with_baselines(models, defenses)
    return models, threats, defenses


def _cells(
    spec: Spec,
    sets: dict[str, Dataset],
    models: list[Choice],
    threats: list[Choice],
    defenses: list[Choice],
    device: str,
) -> Iterator[Cell]:
    without, only = (
        {
            find(model, "model").about.name: {find(name, "defense").about.name for name in names}
            for model, names in each.items()
        }
        for each in (spec.without, spec.only)
    )
    seeds = list(dict.fromkeys(spec.seeds))
    for (name, data), model in itertools.product(sets.items(), models):
        kind = spec.split
        if kind == "auto":
            kind = split_for(model.parts[0].method.about.needs & data.offers)
        check_split(data, kind)
        folds = [Fold(data.fingerprint, kind, seed) for seed in seeds]
        for threat, defense in itertools.product(threats, defenses):
            host, names = model.parts[0].method.about.name, _names(defense)
            if names & without.get(host, set()) or names - only.get(host, names):
                continue
            skipped = obstacle(data, model, threat, defense)
            for fold in folds:
                clean = Arm(fold, model, defense, spec.tune, spec.threads, device)
                own = replace(clean, craft=Craft(fold, threat)) if threat.parts else clean
                labels = {"data": name, "model": model.text, "threat": threat.text}
                labels |= {"defense": defense.text}
                floored = spec.floors == "all" or fold == folds[0] or not defense.parts
                arms = (own, clean, replace(clean, retrain=True))[: 3 if floored else 2]
                yield Cell({**labels, "seed": fold.seed}, arms, skipped)


def _choices(texts: Iterable[str], kind: Kind) -> list[Choice]:
    return list({choice.text: choice for text in texts for choice in sweep(text, kind)}.values())


def _names(choice: Choice) -> set[str]:
    return {part.method.about.name for part in choice.parts}


def _with_baselines(default: list[Choice], defenses: list[Choice]) -> list[Choice]:
    """A defence that brings its own network selects it, when no model was named."""
    own = [defense.baseline for defense in defenses[1:]]
    networks = [choose(name, "model") for name in dict.fromkeys(own) if name]
    return networks if own and all(own) else list({c.text: c for c in default + networks}.values())


class _Shelf:
    """Loads each source once, and gives it a name of its own."""

    def __init__(self, read: Mapping[str, Any]) -> None:
        self.sets: dict[str, Dataset] = {}
        self._read = read
        self._names: dict[Any, str] = {}

    def take(self, source: Source) -> tuple[str, Dataset]:
        options = {**(source.model_extra or {}), **self._read}
        place = source.source if isinstance(source.source, str) else id(source)
        if (key := (place, source.name, repr(options))) not in self._names:
            data = load(source.source, **options)
            name = source.name or data.name
            if data.synthetic and "synthetic" not in name:
                name += " (synthetic)"
            numbered = (name if n == 1 else f"{name} ({n})" for n in itertools.count(1))
            self._names[key] = next(each for each in numbered if each not in self.sets)
            self.sets[self._names[key]] = data
        return self._names[key], self.sets[self._names[key]]


def obstacle(data: Dataset, model: Choice, threat: Choice, defense: Choice) -> str | None:
    """Why these cannot run together, if they cannot."""
    try:
        check_needs(data, [*model.parts, *threat.parts, *defense.parts], model)
        for part in (*model.parts, *threat.parts):
            part.create().check(data)
    except IncompatibleError as error:
        return str(error)
    return None
