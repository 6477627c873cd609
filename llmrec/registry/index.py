"""Describe declarations. ``python -m llmrec.registry.index`` rewrites the built-in index."""

import importlib
import inspect
import json
import pkgutil
from typing import Any

from llmrec.registry.bibliography import citation
from llmrec.registry.catalogue import INDEX, Entry, Setting, builtin_entries
from llmrec.registry.declaration import DECLARED, Method

PACKAGES = ("llmrec.models", "llmrec.threats", "llmrec.defenses")
BOUNDS = {"exclusiveMinimum": ">", "minimum": ">=", "exclusiveMaximum": "<", "maximum": "<="}


def describe(method: type[Method]) -> Entry:
    about = method.about
    summary, _, description = inspect.cleandoc(method.__doc__ or "").partition("\n\n")
    own = about.name if method.kind == "model" else about.baseline
    fields = method.Config.model_json_schema().get("properties", {})
    return Entry(
        name=about.name,
        kind=method.kind,
        family=about.family,
        fidelity=about.fidelity,
        needs=sorted(about.needs),
        offers=sorted(getattr(method, "offers", ())),
        models=[own] if own else [],
        stage=getattr(method, "stage", None),
        sees=sorted(getattr(method, "sees", ())),
        summary=" ".join(summary.split()),
        description=description,
        citation=citation(about.paper) if about.paper else None,
        settings=[
            Setting(
                name=name,
                default=field.get("default"),
                allowed=_allowed(field),
                description=field.get("description", ""),
            )
            for name, field in fields.items()
        ],
        module=method.__module__,
    )


def _allowed(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_allowed(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "const" in schema or "enum" in schema:
        return " or ".join(map(str, schema.get("enum", [schema.get("const")])))
    bounds = ", ".join(f"{sign} {schema[key]:g}" for key, sign in BOUNDS.items() if key in schema)
    return f"{schema.get('type', 'value')} {bounds}".strip()


def generate() -> str:
    """The text of the index, from the declarations themselves."""
    entries = []
    for package in map(importlib.import_module, PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    for name in PACKAGES:
        own = [describe(each) for each in DECLARED.values() if each.__module__.startswith(name)]
        entries += sorted(own, key=lambda entry: entry["name"])
    return json.dumps(entries, indent=1) + "\n"


if __name__ == "__main__":
    builtin_entries().clear()  # so that a method can move to another module
    INDEX.write_text(generate(), encoding="utf-8")
