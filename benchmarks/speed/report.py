"""Opening a store of 10,000 cells, and writing its report in every format.

The rows are random numbers in the shape of results: 2 data sets, 2 models, 20 threats and as many
defences as fill the grid.
"""

import argparse
import itertools
import json
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from speed.side_by_side import command, race

from llmrec.experiments import store
from llmrec.experiments.results import open_results
from llmrec.experiments.row import DETECTION, LABELS, MEASURES
from llmrec.registry.catalogue import methods
from llmrec.registry.choice import NONE, sweep
from llmrec.report import write_report

CELLS = 10_000


def fill(folder: Path, seeds: int) -> None:
    def steps(count: int) -> list[float]:
        return [step / 200 for step in range(1, count + 1)]

    sets = {
        name: {"users": 10_000, "items": 5_000, "interactions": 200_000}
        | {"synthetic": True, "fingerprint": "0" * 64}
        for name in ("first", "second")
    }
    strengths = steps(max(1, CELLS // (80 * seeds) - 2))
    axes = {
        "model": ["mf:dim=[32,64]"],
        "threat": [NONE, f"bandwagon:size={steps(10)}", f"misclick:rate={steps(9)}"],
        "defense": [NONE, "radaboost", f"apr:eps={strengths}"],
    }
    chosen = [[c for text in texts for c in sweep(text, kind)] for kind, texts in axes.items()]
    settings = {choice.text: choice.identity for choice in itertools.chain(*chosen)}
    used = {part["name"] for parts in settings.values() for part in parts}
    labels = itertools.product(sets, *([c.text for c in axis] for axis in chosen), range(seeds))
    cells = [
        dict(zip((*LABELS, "seed"), each, strict=True), key=str(n)) for n, each in enumerate(labels)
    ]
    rng = np.random.default_rng(0)
    with closing(store.Store(folder / store.NAME)) as kept:
        described = [{**entry, "paper": None} for entry in methods() if entry["name"] in used]
        grid = {"data": sets, "methods": described, "settings": settings, "cells": cells}
        kept.save_grid(grid | {"protocol": ["Random numbers, for timing alone."]})
        for cell in cells:
            kept.save_cell(cell["key"], generated(cell, rng))


def generated(cell: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    row: dict[str, Any] = dict(zip(MEASURES, rng.uniform(0.19, 0.2, len(MEASURES)), strict=True))
    if cell["defense"] != "radaboost":
        row |= dict.fromkeys(DETECTION)
    if cell["threat"] != NONE:
        harm = 0.1 if cell["defense"] == NONE else rng.uniform(0, 0.1)
        row["target_hr@50"] += harm
        row["ndcg@20"] -= harm
    row |= {"status": "ok", "attack": "bandwagon" in cell["threat"], "ndcg@20_popularity": 0.05}
    row |= {"fakes": 100, "planted": 2000, "split": "random", "device": "cpu", "targets": "[]"}
    return row | {"chosen": "{}", "versions": json.dumps({"numpy": np.__version__})}


def run(given: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        fill(folder := Path(name), seeds=5)
        runners = {
            "function": lambda: write_report(open_results(folder), folder),
            "command": lambda: command("report", folder),
        }
        race(f"{CELLS:,} cells", runners, min(given.repeats, 1))
