"""``llmrec.certify``: check the request, choose the kind of proof, and write the result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from llmrec.certification import tasks
from llmrec.certification.ensemble import certify_ensemble
from llmrec.certification.machines import Question, certify_machines, trained
from llmrec.certification.result import FILES, FORMAT, MOST, Certification
from llmrec.certification.sections import sections
from llmrec.core.fm import NODES, Procedure
from llmrec.data.features import Change
from llmrec.data.load import Source, load
from llmrec.data.options import ReadOptions
from llmrec.data.readers import libfm
from llmrec.data.readers.instances import holds_instances, read_instances
from llmrec.data.spreadsheets import for_spreadsheets
from llmrec.defenses.certified.pore import Pore
from llmrec.errors import MethodError, SpecError, suggest
from llmrec.experiments import store
from llmrec.models.fm import FactorizationMachine
from llmrec.output import OutputFolder, Place
from llmrec.registry.choice import NONE, Choice, choose
from llmrec.registry.needs import check_needs
from llmrec.registry.plugins import load_plugins
from llmrec.seeds import check_seed

#: With these, anyone can check the verdicts again.
MODEL, INSTANCES, NAMES = "model.libfm", "test.libfm", "features.csv"


def certify(
    data: Source,
    model: str | None = None,
    defense: str = NONE,
    *,
    budget: int = 3,
    mutable: str | Sequence[str] = (),
    change: Change = "auto",
    method: Procedure = "exact",
    nodes: int = NODES,
    weights: Place | None = None,
    test: Source | None = None,
    target: str | None = None,
    names: Place | None = None,
    k: int = 10,
    confidence: float = 0.999,
    workers: int | None = None,
    out: Place | None = None,
    seed: int = 0,
    plugins: Iterable[Place] = (),
    progress: Callable[[str], None] = lambda _: None,
    **read: Any,
) -> Certification:
    """Prove what an attacker cannot do with each budget up to ``budget``.

    By default a factorization machine is trained, or read from the libFM file ``weights``, and
    the budget counts changes to the ``mutable`` fields of one instance. ``data`` is libFM files, a
    table with a ``target`` column, or a log. Without ``test`` data, some is held out.

    With the defence ``pore``, ``data`` is a log and the budget counts fake users, against whom the
    hits of each top ``k`` are certified. With ``out``, a rerun resumes. ``read`` is for
    ``llmrec.load``.
    """
    load_plugins(plugins)
    check_seed(seed)
    fields = [mutable] if isinstance(mutable, str) else list(map(str, mutable))
    question = Question(budget, fields, change, method, nodes)
    _check(question, k, confidence)
    defenses = choose(defense, "defense")
    models = choose(model or defenses.baseline or "fm", "model")
    about = {"format": FORMAT, "seed": seed, "methods": models.identity + defenses.identity}

    if any(issubclass(part.method, Pore) for part in defenses.parts):
        if not issubclass(defenses.parts[0].method, Pore):
            raise MethodError(
                "A defence before pore sees every user, which voids the proof. Put pore first."
            )
        given = {"mutable": fields or None, "weights": weights, "test": test, "target": target}
        for name in (
            name for name, value in (given | {"names": names}).items() if value is not None
        ):
            raise SpecError(
                f"{name} is for a factorization machine, and not for pore. Leave it out."
            )
        log = load(data, **read)
        check_needs(log, [*models.parts, *defenses.parts], models)
        folder = None if out is None else OutputFolder(out, [*FILES, store.NAME], log.files)
        with closing(store.Store(folder.path / store.NAME if folder else None)) as kept:
            asked: dict[str, Any] = {
                "budget": budget,
                "k": k,
                "confidence": confidence,
                "seed": seed,
            }
            found = certify_ensemble(
                log, models, defenses, kept, progress, workers=workers, **asked
            )
        found = replace(found, summary={**about, "data": log.name, **found.summary})
        if folder:
            folder.remove([MODEL, INSTANCES, NAMES])
            found.write(folder, sections(found), {})
        return found

    _check_machine(models, defenses, weights is not None and (model is not None or defense != NONE))
    saved = None if weights is None else libfm.read_weights(Path(weights))
    options = ReadOptions.checked(read)
    if saved or test is not None or target or names or holds_instances(data, options):
        size, listing = saved and len(saved.w), None if names is None else Path(names)
        labelled = read_instances(
            data, options, test=test, target=target, names=listing, features=size, seed=seed
        )
        task = tasks.classifying(labelled, seed)
    else:
        task = tasks.recommending(load(data, **read), models, seed)
    task.test.features.changes(fields, change)
    copies = () if saved else (MODEL, INSTANCES, NAMES)
    inputs = [*task.files, *([] if weights is None else [Path(weights)])]
    folder = None if out is None else OutputFolder(out, [*FILES, *copies], inputs)
    if saved:
        machines, about["methods"] = {Path(weights or "").name: saved}, []
    else:
        machines = trained(task, models, defenses, question, progress)
    found = certify_machines(task, machines, question, progress)
    found = replace(found, summary={**about, "data": task.name, **found.summary})
    if folder:
        table = task.test.features.names.with_row_index().rename({"value": "name"})
        writers: dict[str, Callable[[Path], object]] = {
            MODEL: partial(libfm.write_weights, next(iter(machines.values()))),
            INSTANCES: partial(libfm.write_instances, task.test),
            NAMES: for_spreadsheets(table).write_csv,
        }
        found.write(folder, sections(found), {name: writers[name] for name in copies})
    return found


def _check(question: Question, k: int, confidence: float) -> None:
    ranges = {"budget": (question.budget, 0, MOST), "nodes": (question.nodes, 0, 10**15)}
    for name, (value, least, most) in (ranges | {"k": (k, 1, 1000)}).items():
        if not isinstance(value, int) or not least <= value <= most:
            raise SpecError(f"{name} must be a whole number from {least} to {most:,}, not {value}.")
    if not 0 < confidence < 1:
        raise SpecError(f"confidence must be between 0 and 1, not {confidence}.")
    for name, word, kind in (
        ("method", question.method, Procedure),
        ("change", question.change, Change),
    ):
        if word not in get_args(kind):
            raise SpecError(f"There is no {name} {word!r}. {suggest(word, get_args(kind))}")


def _check_machine(model: Choice, defense: Choice, both: bool) -> None:
    if both:
        raise SpecError("A saved model is certified as it is. Leave out the model and the defence.")
    if not issubclass(model.parts[0].method, FactorizationMachine):
        raise MethodError(
            f"Only fm can be certified against changed features, and not {model.text}. "
            "To certify its lists against fake users, add --defense pore."
        )
    for about in (part.method.about for part in defense.parts):
        if "features" not in about.needs:
            raise MethodError(f"{about.name} comes with no proof. Choose robust-fm or pore.")
