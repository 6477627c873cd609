"""What is missing, how the rest was made, and whom to cite."""

import json
from collections import defaultdict

import polars as pl

from llmrec.experiments.row import LABELS
from llmrec.registry.bibliography import citation
from llmrec.registry.choice import NONE
from llmrec.report.bibtex import SURVEY
from llmrec.report.document import Block, Cell, Items, Section, Text, counted, listing
from llmrec.report.sweeps import spell
from llmrec.report.view import View, named, setting

FIDELITY = (
    "Checked: compared with the paper or its authors' code. Reconstructed: built from an outline, "
    "so it may differ from the authors' version. Original: follows no paper."
)


def unfinished(view: View) -> Section:
    blocks: list[Block] = []
    if pending := view.results.pending:
        resume = "Run the same command again to resume, then make this report again."
        blocks.append(Text(f"{counted(pending, 'cell')} pending: the run has not ended. {resume}"))
    missing = view.results.table.filter(pl.col("status") != "ok").sort(
        "status", maintain_order=True
    )
    groups = missing.group_by("status", *LABELS, "message", maintain_order=True).agg("seed")
    rows = [
        (
            row["status"],
            Cell(setting(row), (view.data(row["data"]),)),
            named(row, "defense"),
            ", ".join(map(str, row["seed"])),
            row["message"],
        )
        for row in groups.iter_rows(named=True)
    ]
    if rows:
        widths = {"Status": 0.07, "Case": 0.25, "Defence": 0.15, "Seeds": 0.08, "Reason": 0.37}
        blocks.append(listing("Failed and skipped cells.", widths, rows))
    return Section("Missing cells", blocks)


def protocol(view: View) -> Section:
    sets = [
        (
            view.data(name),
            *(f"{data[count]:,}" for count in ("users", "items", "interactions")),
            data["fingerprint"][:12],
        )
        for name, data in view.grid["data"].items()
    ]
    widths = {"Data": 0.3, "Users": 0, "Items": 0, "Interactions": 0, "Fingerprint": 0}
    settings = [
        (text, " + ".join(_settings(part["settings"]) for part in parts))
        for text, parts in view.grid["settings"].items()
        if text != NONE
    ]
    blocks: list[Block] = [
        Text(" ".join(view.grid["protocol"])),
        listing("Data sets.", widths, sets),
        listing("Every setting, defaults included.", {"Method": 0.3, "Settings": 0.65}, settings),
    ]
    table, versions = view.results.table, defaultdict(set)
    for recorded in table["versions"].drop_nulls().unique():
        for library, version in json.loads(recorded).items():
            versions[library].add(version)
    if versions:
        libraries = (f"{name} {' and '.join(sorted(versions[name]))}" for name in sorted(versions))
        devices = ", ".join(table["device"].drop_nulls().unique().sort())
        blocks.append(Items([("Versions", ", ".join(libraries)), ("Device", devices)]))
    return Section("Protocol", blocks)


def methods(view: View) -> Section:
    rows = [
        (
            Cell(method["name"], (method["kind"].replace("defense", "defence"),)),
            method["fidelity"],
            method["summary"],
            method["citation"] or "No paper.",
        )
        for method in view.grid["methods"]
    ]
    widths = {"Method": 0.13, "Fidelity": 0.11, "Idea": 0.3, "Source": 0.4}
    source = f"The robustness measures and the layout of the tables follow {citation(SURVEY)}"
    table = listing("Methods and their sources.", widths, rows)
    return Section("Citations", [table, Text(FIDELITY, "note"), Text(source)])


def _settings(values: dict[str, object]) -> str:
    return ", ".join(f"{key}={spell(value)}" for key, value in values.items()) or "no settings"
