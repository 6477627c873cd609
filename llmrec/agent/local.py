"""A local chat model as the agent's. It can write only a valid tool call, or an answer."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from pydantic_ai import (
    ModelMessage,
    ModelResponse,
    RequestUsage,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.function import AgentInfo

from llmrec.agent import wording
from llmrec.agent.arguments import KINDS, SOURCES, TOOLS
from llmrec.agent.toolbox import Toolbox
from llmrec.lab.child import Child
from llmrec.llm.prompts import Prompt

#: The most tokens of a reply, characters of an answer and of any other text, and METHODs in a list.
TOKENS, ANSWER, WORD, METHODS = 400, 500, 80, 6
SETTING = r"[a-z_0-9]{1,16}=[0-9a-z.]{1,10}"
Turns = list[dict[str, str]]


class LocalModel:
    """The model runs in a process of its own, which keeps what it has read between steps."""

    def __init__(self, name: str, toolbox: Toolbox, child: Child | None = None) -> None:
        self._name, self._toolbox, self._child = name, toolbox, child or Child()
        #: What there was to work on when each question was asked.
        self._names: dict[str, dict[str, str]] = {}

    def close(self) -> None:
        self._child.close()

    async def respond(self, messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        parts = [part for message in messages for part in message.parts]
        asked = max(n for n, part in enumerate(parts) if isinstance(part, UserPromptPart))
        calls = [(p.tool_name, p.args) for p in parts[asked:] if isinstance(p, ToolCallPart)]
        forms = [] if calls and calls[-1] in calls[:-1] else self._calls()
        if calls or asked:
            forms.append(
                _form("answer", {"text": {"type": "string", "maxLength": ANSWER}}, ["text"])
            )
        turns, schema = self._turns(parts), json.dumps({"anyOf": forms})
        try:
            future = self._child.call(_reply, self._name, turns, schema)
            text, read, written = await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            await asyncio.to_thread(self._child.close)
            self._child = Child()
            raise
        usage = RequestUsage(input_tokens=read, output_tokens=written)
        try:
            call = json.loads(text)
        except ValueError:
            return ModelResponse([TextPart(text)], usage=usage, finish_reason="length")
        if call["tool"] == "answer":
            return ModelResponse([TextPart(call["arguments"]["text"])], usage=usage)
        return ModelResponse([ToolCallPart(call["tool"], call["arguments"])], usage=usage)

    def _turns(self, parts: list[Any]) -> Turns:
        """The opening is the same for every question, so it is read once."""
        tools = {
            name: (
                kind.__doc__,
                [k + "?" * (not f.is_required()) for k, f in kind.model_fields.items()],
            )
            for name, kind in TOOLS.items()
        }
        follow = Prompt("agent_turn")
        opening = Prompt("agent_local").render(tools=tools, turn=follow.render).split("\n=== ")
        turns = [
            dict(zip(("role", "content"), each.split("\n", 1), strict=True)) for each in opening[1:]
        ]
        question = ""
        for part in parts:
            if isinstance(part, TextPart | ToolCallPart):
                call = {"tool": "answer", "arguments": {"text": getattr(part, "content", "")}}
                if isinstance(part, ToolCallPart):
                    call = {"tool": part.tool_name, "arguments": part.args_as_dict()}
                turns.append({"role": "assistant", "content": wording.spelt(call)})
                continue
            result = None if isinstance(part, UserPromptPart) else str(part.content)
            question = question if result is not None else str(part.content).replace("<", "(")
            failed = not isinstance(part, ToolReturnPart) or part.outcome != "success"
            names = self._names.setdefault(question, wording.offered(self._toolbox))
            text = follow.render(question=question, result=result, failed=failed, **names)
            turns.append({"role": "user", "content": text})
        return turns

    def _calls(self) -> list[dict[str, Any]]:
        """A form for each tool that has something to work on. Names are held to real ones."""
        toolbox, forms = self._toolbox, []
        results = toolbox.sandbox.results()
        for tool, schema in wording.schemas(toolbox).items():
            names = {key: list(toolbox.sandbox.data) for key in SOURCES}
            names["job"] = list(toolbox.jobs)
            names["result"] = [
                name
                for name, run in results.items()
                if tool != "explain_account" or run.verb == "detect"
            ]
            names["name"] = [entry["name"] for entry in toolbox.entries]
            fields = {}
            for key, field in schema["properties"].items():
                field = field.get("anyOf", [field])[0]
                if key in names:
                    field = {"enum": names[key]}
                elif key in KINDS:
                    choices = "|".join(wording.method_names(toolbox, key))
                    one = {
                        "type": "string",
                        "pattern": f"^({choices})(:{SETTING}(,{SETTING}){{0,3}})?$",
                    }
                    field = (
                        {"type": "array", "items": one, "maxItems": METHODS}
                        if "items" in field
                        else one
                    )
                elif field["type"] == "string":
                    field = field | {"maxLength": WORD}
                fields[key] = field
            if {"enum": []} not in fields.values():
                forms.append(_form(tool, fields, schema.get("required", [])))
        return forms


def _form(tool: str, fields: dict[str, Any], required: list[str]) -> dict[str, Any]:
    def closed(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
        form = {"type": "object", "properties": properties, "required": required}
        return form | {"additionalProperties": False}

    return closed(
        {"tool": {"const": tool}, "arguments": closed(fields, required)}, ["tool", "arguments"]
    )


def _reply(name: str, turns: Turns, schema: str) -> tuple[str, int, int]:
    """In the child."""
    from llmrec.llm.chat import chat

    return chat(name).reply(turns, schema, TOKENS)
