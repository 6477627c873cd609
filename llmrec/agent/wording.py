"""What a model reads: the tools' schemas, their results, and its instructions."""

from __future__ import annotations

import json
import math
from typing import Any

from llmrec.agent.arguments import KINDS, TOOLS
from llmrec.agent.toolbox import Toolbox
from llmrec.llm.prompts import Prompt

#: The longest text in a result, and the most results that the instructions name.
LONGEST, RESULTS = 700, 20


def schemas(toolbox: Toolbox) -> dict[str, dict[str, Any]]:
    """For each tool. An argument that holds METHODs lists those that are declared."""
    found = {}
    for name, arguments in TOOLS.items():
        found[name] = schema = arguments.model_json_schema()
        for key, field in schema["properties"].items():
            del field["title"]
            if key in KINDS:
                field["description"] += f" Names: {', '.join(method_names(toolbox, key))}."
    return found


def method_names(toolbox: Toolbox, argument: str) -> list[str]:
    family = {"method": "detection", "defense": "certified"}.get(argument)
    return [
        entry["name"]
        for entry in toolbox.entries
        if entry["kind"] == KINDS[argument]
        and (not family or entry["family"] in (family, "plug-in"))
    ]


def compact(value: Any) -> Any:
    """Four significant figures, no empty fields, and no long text."""
    if isinstance(value, dict):
        return {key[:LONGEST]: compact(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return list(map(compact, value))
    if isinstance(value, float):
        return float(f"{value:.4g}") if math.isfinite(value) else None
    return value[:LONGEST] if isinstance(value, str) else value


def spelt(value: object) -> str:
    """JSON on one line, in which no text can spell a model's control token."""
    return json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")


def offered(toolbox: Toolbox) -> dict[str, str]:
    data, results = list(toolbox.sandbox.data), list(toolbox.sandbox.results())
    return {"data": spelt(data), "results": spelt(results[:RESULTS])}


def instructions(toolbox: Toolbox) -> str:
    return Prompt("agent").render(**offered(toolbox))
