"""Every method of the catalogue on the synthetic set, and on one with ten times the users.

A method runs on one thread and on its own baseline, with two epochs to a stage of training.
Those that need a language model are left out.
"""

import argparse
import time
from typing import Any

import llmrec
from llmrec.data.synthetic import synthetic
from llmrec.registry.choice import choose
from llmrec.training.resources import pinned

LANGUAGE = {"semantic", "llm4dec", "lorec", "llm-judge", "llm-profile", "item-text"}
SHAPES = (700, 700), (7000, 2200)


def once(entry: dict[str, Any], data: llmrec.Dataset) -> None:
    name, hosts = entry["name"], entry["models"]
    host = name if entry["kind"] == "model" else hosts[0]
    brief = "epochs" in choose(host, "model").parts[0].method.Config.model_fields
    model = f"{host}:epochs=2" if brief else host
    if entry["kind"] != "threat":
        llmrec.fit(data, model, name if entry["kind"] == "defense" else "none").recommend()
    elif entry["stage"] == "before":
        llmrec.attack(data, name)
    else:
        results = llmrec.run(data=data, models=model, threats=name, seeds=1, workers=1)
        assert set(results.table["status"]) == {"ok"}, results.table["message"].to_list()


def run(given: argparse.Namespace) -> None:
    sets, rows = [synthetic(*shape) for shape in SHAPES], []
    for entry in llmrec.methods():
        if entry["name"] not in (given.method or [entry["name"]]) or entry["name"] in LANGUAGE:
            continue
        choose(entry["name"], entry["kind"])  # imports are not timed
        times = []
        for data in sets:
            started = time.process_time()
            with pinned(1):
                once(entry, data)
            times.append(time.process_time() - started)
        small, large = times
        print(f"  {entry['name']:<20}{small:7.2f} s{large:8.2f} s{large / small:6.1f}x", flush=True)
        rows.append((large, entry["name"]))
    slowest = ", ".join(name for _, name in sorted(rows, reverse=True)[:10])
    print(f"CPU time on {len(sets[0]):,} and {len(sets[1]):,} events. Slowest: {slowest}")
