"""``llmrec methods``: the catalogue."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated

import typer

from llmrec.cli.display import JsonFlag, console, plain, print_json, print_table
from llmrec.cli.options import Plugins

if TYPE_CHECKING:
    from llmrec.registry.catalogue import Entry


def methods(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Explain this one.")] = None,
    plugins: Plugins = None,
    as_json: JsonFlag = False,
) -> None:
    """List the models, threats and defences, or explain one."""
    from llmrec.registry import catalogue

    entries = catalogue.methods(name, plugins=plugins or ())
    if as_json:
        print_json(entries)
    elif name:
        _explain(entries[0])
    else:
        rows = [[e["name"], e["kind"], e["family"], e["summary"]] for e in entries]
        print_table(["Name", "Kind", "Family", "What it is"], rows)
        console().print("\n`llmrec methods NAME` gives a method's settings, needs and source.")


def _explain(entry: Entry) -> None:
    out = console()
    out.print(plain(f"{entry['name']}: {entry['summary']}\n", "bold"))
    for paragraph in filter(None, entry["description"].split("\n\n")):
        out.print(plain(" ".join(paragraph.split()) + "\n"), width=min(out.width, 100))
    facts = {
        "Kind": f"{entry['kind']}, {entry['family']}",
        "Fidelity": entry["fidelity"],
        "Source": entry["citation"],
        "Needs": ", ".join(entry["needs"]),
        "Acts": entry["stage"] and f"{entry['stage']} training",
        "Sees": entry["stage"] and (", ".join(entry["sees"]) or "the catalogue alone"),
        "Runs on": ", ".join(entry["models"]) if entry["kind"] != "model" else "",
    }
    out.print(plain("".join(f"{key:<10}{value}\n" for key, value in facts.items() if value)))
    rows = [
        [each["name"], json.dumps(each["default"]).strip('"'), each["allowed"], each["description"]]
        for each in entry["settings"]
    ]
    if rows:
        print_table(["Setting", "Default", "Allowed", "Meaning"], rows)
