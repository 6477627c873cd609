"""A catalogue entry in words."""

import json

from llmrec.registry.catalogue import Entry, Setting

SETTINGS = ("Setting", "Default", "Allowed", "Meaning")


def paragraphs(entry: Entry) -> list[str]:
    return [" ".join(each.split()) for each in entry["description"].split("\n\n") if each]


def about(entry: Entry) -> list[tuple[str, str]]:
    facts = {
        "Kind": f"{entry['kind']}, {entry['family']}",
        "Fidelity": entry["fidelity"],
        "Source": entry["citation"],
        "Needs": ", ".join(entry["needs"]),
        "Acts": entry["stage"] and f"{entry['stage']} training",
        "Sees": entry["stage"] and (", ".join(entry["sees"]) or "the catalogue alone"),
        "Runs on": ", ".join(entry["models"]) if entry["kind"] != "model" else "",
    }
    return [(key, value) for key, value in facts.items() if value]


def default(setting: Setting) -> str:
    return json.dumps(setting["default"]).strip('"')


def settings(entry: Entry) -> list[list[str]]:
    """Rows under ``SETTINGS``."""
    return [[s["name"], default(s), s["allowed"], s["description"]] for s in entry["settings"]]
