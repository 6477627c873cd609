"""The fields of a pydantic model, as help pages and forms show them."""

from typing import Any

from pydantic import BaseModel

from llmrec.registry.catalogue import Setting

BOUNDS = {"exclusiveMinimum": ">", "minimum": ">=", "exclusiveMaximum": "<", "maximum": "<="}


def settings_of(model: type[BaseModel]) -> list[Setting]:
    return [
        Setting(
            name=name,
            default=field.get("default"),
            allowed=_allowed(field),
            description=field.get("description", ""),
        )
        for name, field in model.model_json_schema().get("properties", {}).items()
    ]


def _allowed(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_allowed(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "const" in schema or "enum" in schema:
        return " or ".join(map(str, schema.get("enum", [schema.get("const")])))
    bounds = ", ".join(
        f"{sign} {schema[key]:.12g}" for key, sign in BOUNDS.items() if key in schema
    )
    return f"{schema.get('type', 'value')} {bounds}".strip()
