"""Describe declarations. ``python -m llmrec.registry.index`` rewrites the built-in index."""

import importlib
import inspect
import json
import pkgutil

from llmrec.registry.bibliography import citation
from llmrec.registry.catalogue import INDEX, Entry, builtin_entries
from llmrec.registry.declaration import DECLARED, Method
from llmrec.registry.settings import settings_of

PACKAGES = ("llmrec.models", "llmrec.threats", "llmrec.defenses")


def describe(method: type[Method]) -> Entry:
    about = method.about
    summary, _, description = inspect.cleandoc(method.__doc__ or "").partition("\n\n")
    own = about.name if method.kind == "model" else about.baseline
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
        settings=settings_of(method.Config),
        module=method.__module__,
    )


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
