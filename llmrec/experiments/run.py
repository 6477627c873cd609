"""``llmrec.run``: a grid of data sets, models, threats, defences and seeds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl
import psutil
from loky import cpu_count

from llmrec.data.load import Source
from llmrec.experiments import store
from llmrec.experiments.engine import Engine, Listener
from llmrec.experiments.lists import keep_names
from llmrec.experiments.observing import Observer
from llmrec.experiments.plan import Plan, make_plan
from llmrec.experiments.record import record_grid
from llmrec.experiments.results import Results, collect
from llmrec.experiments.spec import DEMONSTRATION, Grid, Spec, read_spec
from llmrec.output import OutputFolder, Place
from llmrec.training.resources import pick_device
from llmrec.workers import Cluster, Workers, check_count, local_workers

RESULTS = "results.csv"
#: What a worker is expected to need: so many bytes, and so many times the size of the events.
WORKER_BYTES, WORKER_COPIES = 500_000_000, 8


def run(
    spec: Place | Mapping[str, Any] | None = None,
    *,
    data: Source | Sequence[Source] | None = None,
    models: str | Sequence[str] | None = None,
    threats: str | Sequence[str] | None = None,
    defenses: str | Sequence[str] | None = None,
    seeds: int | Sequence[int] | None = None,
    split: str | None = None,
    tune: int | None = None,
    threads: int | None = None,
    plugins: Place | Sequence[Place] | None = None,
    out: Place | None = None,
    workers: int | None = None,
    ray: str | None = None,
    device: str = "auto",
    progress: Listener | None = None,
    observe: Observer | None = None,
    **read: Any,
) -> Results:
    """Run every combination, with the clean and undefended arms added.

    ``spec`` is a TOML file or its keys, and the arguments from ``data`` to ``plugins`` replace
    those keys. ``read`` holds options of ``llmrec.load`` for every data set. The default data is
    the synthetic set; with no data and no method, this is the demonstration.

    With ``out``, that folder gets ``results.csv`` and a store from which a rerun resumes. A cell
    that fails does not raise: see ``Results.failed``.

    ``progress`` is called in this process as jobs start and end. ``observe`` is called with each
    validation of a network in training, in the worker that trains it.
    """
    check_count("workers", workers)
    given = {
        "data": data,
        "models": models,
        "threats": threats,
        "defenses": defenses,
        "seeds": seeds,
    }
    given |= {"split": split, "tune": tune, "threads": threads, "plugins": plugins}
    plan = _plan(spec, given | read, device if ray and device != "auto" else pick_device(device))

    read_files = [file for each in plan.data.values() for file in each.files]
    folder = None if out is None else OutputFolder(out, [RESULTS, store.NAME], read_files)
    with closing(store.Store(folder.path / store.NAME if folder else None)) as kept:
        grid = record_grid(plan)
        kept.save_grid(grid)
        for each in plan.data.values() if folder else ():
            keep_names(kept, each)
        engine = Engine(plan, kept, observe=observe)
        with closing(_workers(plan, len(engine.queue), workers, ray)) as pool:
            engine.run(pool, progress or (lambda _: None))
        results = collect(kept, grid)
    if folder:
        with folder.write(RESULTS) as draft:
            results.table.write_csv(draft)
    return results


def dry_run(
    spec: Place | Mapping[str, Any] | None = None,
    *,
    out: Place | None = None,
    device: str = "auto",
    **arguments: Any,
) -> pl.DataFrame:
    """The cells that ``run`` would have, each done, to do or skipped. It writes nothing."""
    plan, finished = _plan(spec, arguments, pick_device(device)), set()
    if out is not None and (path := Path(out) / store.NAME).is_file():
        with closing(store.Store(path)) as kept:
            finished = kept.finished()
    return pl.DataFrame(plan.states(finished), schema_overrides={"message": pl.String})


def _plan(
    spec: Place | Mapping[str, Any] | None, arguments: Mapping[str, Any], device: str
) -> Plan:
    """Check everything, and load the data. An argument that is no key of a spec is for reading."""
    keys = Spec.model_fields.keys() - {"format"}
    given = {name: value for name, value in arguments.items() if value is not None}
    values = dict(spec) if isinstance(spec, Mapping) else read_spec(Path(spec)) if spec else {}
    replaced = {name: given.pop(name) for name in keys & given.keys()}
    values |= replaced
    if spec is None and not values.keys() & {"data", *DEMONSTRATION}:
        values |= DEMONSTRATION
    checked = Spec.of(values)
    parts = [
        Grid(**{key: getattr(part, key) for key in part.model_fields_set - replaced.keys()})
        for part in checked.parts
    ]
    return make_plan(checked.model_copy(update={"parts": parts}), device, given)


def _workers(plan: Plan, jobs: int, count: int | None, ray: str | None) -> Workers:
    on_gpu = plan.cells[0].arms[0].device != "cpu"
    if ray and jobs:
        return Cluster(ray, count, plan.spec.threads, on_gpu)
    cores = 1 if on_gpu else cpu_count() // plan.spec.threads
    events = max(data.events.estimated_size() for data in plan.data.values())
    fitting = psutil.virtual_memory().available // (WORKER_BYTES + WORKER_COPIES * events)
    return local_workers(jobs, count or max(1, min(cores, int(fitting))))
