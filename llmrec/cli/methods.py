"""``llmrec methods``: the catalogue."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from llmrec.cli.display import JsonFlag, console, print_json, print_table
from llmrec.cli.options import Plugins
from llmrec.terminal import facts, plain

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
    from llmrec.registry import card

    out = console()
    out.print(plain(f"{entry['name']}: {entry['summary']}\n", "bold"))
    for paragraph in card.paragraphs(entry):
        out.print(plain(f"{paragraph}\n"), width=min(out.width, 100))
    out.print(facts(card.about(entry)), "")
    if entry["settings"]:
        print_table(card.SETTINGS, card.settings(entry))
