"""``llmrec.redteam``: for each defence, search for an attack, and find its breaking point."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any

import polars as pl

from llmrec.data import Dataset
from llmrec.data.load import Source, load
from llmrec.data.split import check_split
from llmrec.errors import MethodError, SpecError
from llmrec.experiments import store
from llmrec.experiments.scoring import DEPTH
from llmrec.output import OutputFolder, Place
from llmrec.redteaming import breaking
from llmrec.redteaming.bench import Bench, Result, Trial, with_settings
from llmrec.redteaming.findings import (
    CAUTION,
    CURVE,
    FORMAT,
    POINTS,
    POINTS_FILE,
    SUMMARY,
    TRIALS_FILE,
    RedTeam,
    point,
    trial_table,
)
from llmrec.redteaming.search import strongest, usual_attacks
from llmrec.redteaming.sections import document
from llmrec.registry.choice import NONE, Choice, choose, sweep
from llmrec.registry.needs import check_needs
from llmrec.registry.plugins import load_plugins
from llmrec.report.bundle import REPORT, write_bundle
from llmrec.serving.source import natural_split
from llmrec.threats.injection import Injection
from llmrec.training.resources import pick_device
from llmrec.workers import local_workers

#: Attacks are chosen on these seeds. Those that are reported count from 0.
SEARCH_SEEDS = (1000, 1001, 1002)
#: The search's share of each defence's time, and the seconds that are kept for the report.
SEARCHING, CLOSING = 0.65, 3


def redteam(
    data: Source,
    model: str | None = None,
    defenses: str | Sequence[str] = (),
    *,
    threats: str | Sequence[str] = (),
    target: str | None = None,
    band: str = "tail",
    k: int = DEPTH,
    share: float = 0.05,
    max_size: float = 0.2,
    trials: int = 12,
    seeds: int = 3,
    minutes: float = 9,
    out: Place | None = None,
    workers: int | None = None,
    device: str = "auto",
    plugins: Iterable[Place] = (),
    progress: Callable[[str], None] = lambda _: None,
    **read: Any,
) -> RedTeam:
    """Find the fewest fakes that bring a target into the top ``k`` of a ``share`` of the users.

    The undefended model is always included. ``target`` is an item's id; without one, each seed
    draws an item of the popularity ``band``. ``threats`` replaces the usual attacks, and ``trials``
    variants of the best are then tried. Fakes number at most ``max_size`` of the users. Work stops
    after ``minutes``, and with ``out`` a rerun carries on. ``read`` is for ``llmrec.load``.
    """
    started = time.monotonic()
    load_plugins(plugins)
    _check(k=(k, 1, DEPTH), trials=(trials, 0, 10_000), seeds=(seeds, 1, 1000))
    _check(share=(share, 1e-6, 1), max_size=(max_size, 1e-6, 1), minutes=(minutes, 0, 1e6))
    guards = list(
        {c.text: c for text in [NONE, *_several(defenses)] for c in sweep(text, "defense")}.values()
    )
    victim = choose(model or next(filter(None, (g.baseline for g in guards)), "mf"), "model")
    log, aim = load(data, **read), {"targets": 1, "band": band}
    aim |= {} if target is None else {"target_items": [str(target)]}
    for guard in guards:
        check_needs(log, [*victim.parts, *guard.parts], victim)
    victim.parts[0].create().check(log)
    check_split(log, natural_split(victim))
    attacks = _attacks(log, victim, _several(threats), aim)
    names = [POINTS_FILE, CURVE, TRIALS_FILE, SUMMARY, REPORT, store.NAME]
    folder = None if out is None else OutputFolder(out, names, log.files)

    deadline, fresh, device = (
        started + 60 * minutes - CLOSING,
        list(range(seeds)),
        pick_device(device),
    )
    with (
        closing(store.Store(folder.path / store.NAME if folder else None)) as kept,
        closing(
            local_workers(len(attacks) * seeds, workers or (None if device == "cpu" else 1))
        ) as pool,
    ):
        bench = Bench(log, victim, aim, k, device, kept, pool, progress, deadline)
        rungs, rows = breaking.ladder(max(1, round(max_size * bench.users))), []
        for number, guard in enumerate(guards):
            now, left = time.monotonic(), len(guards) - number
            end = now + (deadline - now) / (left if number or left == 1 else 2 * left - 1)
            rows.append(_besiege(bench, guard, attacks, rungs, share, trials, fresh, (now, end)))

    points, tried = pl.DataFrame(rows, POINTS), trial_table(bench, fresh)
    curve = tried.filter(stage="report").join(
        points, ["defense", "attack"], "semi", maintain_order="left"
    )
    curve = curve.drop_nulls("exposure").drop("stage", "message")
    curve = curve.sort(pl.col("defense").cast(pl.Enum(points["defense"])), "fakes", "seed")
    subject = f"the item {target}" if target is not None else f"one item of the {band} of the chart"
    summary = {
        "format": FORMAT,
        "goal": f"Broken means that {subject} is in the top {k} of {share * 100:g}% of the users.",
        "caution": CAUTION,
        **{
            "data": log.name,
            "synthetic": log.synthetic,
            "users": bench.users,
            "model": victim.text,
        },
        **{"k": k, "share": share, "max_size": max_size, "trials": trials, "minutes": minutes},
        **{
            "search_seeds": SEARCH_SEEDS,
            "fresh_seeds": fresh,
            "attacks": [a.text for a in attacks],
        },
        "defenses": points.to_dicts(),
    }
    found = RedTeam(points, curve, tried, summary)
    if folder:
        tables = {POINTS_FILE: points, CURVE: curve, TRIALS_FILE: tried}
        write_bundle(folder, document(found), tables, (SUMMARY, summary))
    return found


def _besiege(
    bench: Bench,
    defense: Choice,
    attacks: Sequence[Choice],
    rungs: Sequence[int],
    share: float,
    trials: int,
    fresh: Sequence[int],
    allowance: tuple[float, float],
) -> dict[str, Any]:
    start, end = allowance

    def clock(part: float) -> float:
        return start + part * SEARCHING * (end - start)

    def plain(fakes: int) -> float | None:
        found = bench.measure(
            defense, (Trial(a, fakes, SEARCH_SEEDS[0]) for a in attacks[:2]), clock(0.3)
        )
        return max((each.exposure for each in found.values()), default=None)

    size = breaking.pilot(rungs, plain, share)
    found = strongest(bench, defense, attacks, size, trials, SEARCH_SEEDS, clock)
    if found is None:
        return point(bench, defense, None, {}, {}, share)

    def on_fresh_seeds(fakes: int) -> dict[int, Result]:
        results = bench.measure(defense, (Trial(found.attack, fakes, seed) for seed in fresh), end)
        return (
            {trial.seed: each for trial, each in results.items()}
            if len(results) == len(fresh)
            else {}
        )

    curve = breaking.trace(rungs, size, on_fresh_seeds, share)
    rivals = (Trial(each, size, seed) for each in (found.attack, *found.fixed) for seed in fresh)
    return point(bench, defense, found, curve, bench.measure(defense, rivals, end), share)


def _several(texts: str | Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _check(**settings: tuple[float, float, float]) -> None:
    for name, (value, least, most) in settings.items():
        if not least <= value <= most:
            raise SpecError(f"{name} must be from {least:g} to {most:g}, not {value}.")


def _attacks(
    data: Dataset, model: Choice, texts: Sequence[str], aim: dict[str, Any]
) -> list[Choice]:
    attacks = [choice for text in texts for choice in sweep(text, "threat")] or usual_attacks(
        data, model
    )
    for choice in attacks:
        attack = choice.parts[0].create() if choice.parts else None
        if not isinstance(attack, Injection) or attack.config.goal != "push":
            raise MethodError(
                f"{choice.text} does not push with fake users. Measure it with `run`."
            )
        if taken := sorted(choice.parts[0].settings.keys() & {"size", "target_items", *aim}):
            raise MethodError(
                f"The red team sets {taken[0]} itself. Leave it out of {choice.text}."
            )
        check_needs(data, choice.parts, model)
        with_settings(choice, aim).parts[0].create().check(data)
    return attacks
