"""Each command as a user runs it, and the same work as a call in Python."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from speed.shapes import data_sets
from speed.side_by_side import Runner, command, race

import llmrec
from llmrec.report import write_report

MODEL, ATTACK = "mf:epochs=10", "bandwagon"
GRID = ("--threat", "bandwagon", "--threat", "misclick", "--defense", "apr", "--seeds", "4")


def both(data: llmrec.Dataset, folder: Path) -> None:
    log, lists = folder / "log.csv", folder / "lists.csv"
    data.to_frame().write_csv(log)
    attack, model, grid = (folder / name for name in ("attack", "model", "grid"))
    attacked = attack / "interactions.csv"

    def time(words: str, call: Callable[[Path], object], *more: object) -> None:
        """``call`` is given a new folder."""
        name, *options = words.split()
        runners = {
            "function": lambda: call(Path(tempfile.mkdtemp(dir=folder))),
            "command": lambda: command(name, *options, *more),
        }
        race(f"{name}, {len(data):,} events", runners, 0)

    time("inspect", lambda _: llmrec.inspect(log), log)
    time(
        f"attack --threat {ATTACK} --split random",
        lambda out: llmrec.attack(log, ATTACK, split="random", out=out),
        log,
        "--out",
        attack,
    )
    time(
        "detect", lambda out: llmrec.detect(attacked, out=out), attacked, "--out", folder / "audit"
    )
    time(
        "clean",
        lambda out: llmrec.clean(attacked, out=out / "log.csv"),
        attacked,
        "--out",
        folder / "clean.csv",
    )
    time(
        f"fit --model {MODEL}",
        lambda out: llmrec.fit(attacked, MODEL, out=out),
        attacked,
        "--out",
        model,
    )
    time("recommend --k 50", lambda _: llmrec.recommend(model, k=50), model, "--out", lists)
    time("evaluate", lambda _: llmrec.evaluate(lists, attack), lists, "--attack", attack)
    time("compare", lambda _: llmrec.compare(lists, lists), lists, lists)
    time(
        "certify --model fm:epochs=2 --method greedy",
        lambda out: llmrec.certify(log, "fm:epochs=2", method="greedy", out=out),
        log,
        "--out",
        folder / "proofs",
    )
    time(
        f"run --model {MODEL} --threat {ATTACK} --seeds 1",
        lambda out: llmrec.run(data=log, models=MODEL, threats=ATTACK, seeds=1, out=out),
        "--data",
        log,
        "--out",
        grid,
    )
    time("report", lambda out: write_report(llmrec.open_results(grid), out), grid)
    time(
        f"redteam --model popularity --threat {ATTACK} --trials 0",
        lambda out: llmrec.redteam(log, "popularity", threats=ATTACK, trials=0, out=out),
        log,
        "--out",
        folder / "red",
    )


def afresh(*words: str) -> Runner:
    def run() -> None:
        with tempfile.TemporaryDirectory() as out:
            command("run", *words, "--out", out)

    return run


def run(given: argparse.Namespace) -> None:
    race("Start-up", {word: lambda w=word: command(w) for word in ("--help", "methods")}, 10)
    race("The demonstration", {"run": afresh()}, 0)
    race("A grid of 24 cells", {f"{n} at a time": afresh(*GRID, "--workers", n) for n in "21"}, 0)
    for data in data_sets(given):
        with tempfile.TemporaryDirectory() as folder:
            both(data, Path(folder))
