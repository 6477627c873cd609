"""JSON schemas that leave a local model nothing to write but a valid plan or call."""

from typing import Any

from llmrec.agent import wording
from llmrec.agent.arguments import KINDS, SOURCES, TOOLS
from llmrec.agent.toolbox import Toolbox

#: The most steps of a plan, METHODs of a list, and characters of a text.
PLANNED, METHODS, WORD = 4, 6, 80
SETTING = r"[a-z_0-9]{1,16}=[0-9a-z.]{1,10}"
Form = dict[str, Any]


def _closed(properties: dict[str, Any], required: list[str]) -> Form:
    form = {"type": "object", "properties": properties, "required": required}
    return form | {"additionalProperties": False}


def plan() -> Form:
    step = {"step": {"type": "string", "maxLength": WORD}, "tool": {"enum": list(TOOLS)}}
    return {"type": "array", "items": _closed(step, list(step)), "minItems": 1, "maxItems": PLANNED}


def call(tool: str, toolbox: Toolbox) -> Form | None:
    """Names are held to those that exist. None if the tool has nothing to work on."""
    runs, schema = toolbox.sandbox.results().items(), wording.schemas(toolbox)[tool]
    names = {key: list(toolbox.sandbox.data) for key in SOURCES}
    names["result"] = [n for n, run in runs if tool != "explain_account" or run.verb == "detect"]
    names |= {"job": list(toolbox.jobs), "name": [entry["name"] for entry in toolbox.entries]}
    fields = {}
    for key, field in schema["properties"].items():
        field = field.get("anyOf", [field])[0]
        if key in names:
            field = {"enum": names[key]}
        elif key in KINDS:
            choices = "|".join(wording.method_names(toolbox, key))
            one = {"type": "string", "pattern": f"^({choices})(:{SETTING}(,{SETTING}){{0,3}})?$"}
            field = (
                {"type": "array", "items": one, "maxItems": METHODS} if "items" in field else one
            )
        elif field["type"] == "string":
            field = field | {"maxLength": WORD}
        fields[key] = field
    if {"enum": []} in fields.values():
        return None
    arguments = _closed(fields, schema.get("required", []))
    return _closed({"tool": {"const": tool}, "arguments": arguments}, ["tool", "arguments"])
