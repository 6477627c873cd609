"""A local chat model as the agent's.

A small model loses its way between steps. So it first lists its steps and their tools, then gives
each one's arguments in turn, and then answers. Each question stands alone.
"""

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
    UnexpectedModelBehavior,
)
from pydantic_ai.models.function import AgentInfo

from llmrec.agent import forms, wording
from llmrec.agent.arguments import TOOLS
from llmrec.agent.toolbox import Toolbox
from llmrec.lab.child import Child
from llmrec.llm.prompts import Prompt

#: The most tokens of a plan or a call, and of an answer.
TOKENS, ANSWER = 400, 150
Turns = list[dict[str, str]]


class LocalModel:
    """The model runs in a process of its own, which keeps what it has read between steps."""

    def __init__(self, name: str, toolbox: Toolbox, child: Child | None = None) -> None:
        self._name, self._toolbox, self._child = name, toolbox, child or Child()
        self._turn = Prompt("agent_turn")
        self._examples = _turns(Prompt("agent_calls").render(turn=self._turn.render))
        self._question, self._plan = "", list[dict[str, str]]()
        self._calls: Turns = []
        #: Each step so far: its tool, its arguments and its result.
        self._findings: list[list[str]] = []

    def close(self) -> None:
        self._child.close()

    async def respond(self, messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        """It keeps its own record of the conversation, so only the latest message is read."""
        latest, usage, result = messages[-1].parts[-1], RequestUsage(), None
        question, remark = self._question, ""
        if isinstance(latest, ToolReturnPart):
            self._findings[-1][-1] = result = str(latest.content)
        elif len(messages) > 1 and messages[-2].run_id == messages[-1].run_id:
            remark = f" ({getattr(latest, 'content', '')})"  # on a draft of the answer
        else:
            self._question = question = _line(str(getattr(latest, "content", "")))
            tools = {name: kind.__doc__ for name, kind in TOOLS.items()}
            asked = _turns(Prompt("agent_plan").render(tools=tools, question=question))
            self._plan = await self._write("plan", asked, forms.plan(), usage)
            self._calls, self._findings = [], []

        while self._plan:
            step = self._plan.pop(0)
            if form := forms.call(step["tool"], self._toolbox):
                given = {"question": question, "result": result, **wording.offered(self._toolbox)}
                text = self._turn.render(**given, tool=step["tool"], step=_line(step["step"]))
                self._calls.append({"role": "user", "content": text})
                call = await self._write("calls", self._examples + self._calls, form, usage)
                self._calls.append({"role": "assistant", "content": wording.spelt(call)})
                self._findings.append([step["tool"], wording.spelt(call["arguments"]), ""])
                return ModelResponse([ToolCallPart(call["tool"], call["arguments"])], usage=usage)
        text = Prompt("agent_answer").render(question=question + remark, findings=self._findings)
        answer = await self._write("answer", _turns(text), None, usage)
        return ModelResponse([TextPart(answer or "No answer.")], usage=usage)

    async def _write(
        self, thread: str, turns: Turns, form: forms.Form | None, usage: RequestUsage
    ) -> Any:
        try:
            future = self._child.call(
                _reply, self._name, thread, turns, json.dumps(form) if form else None
            )
            text, read, written = await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            await asyncio.to_thread(self._child.close)
            self._child = Child()
            raise
        usage.input_tokens += read
        usage.output_tokens += written
        try:
            return json.loads(text) if form else text.strip()
        except ValueError:
            raise UnexpectedModelBehavior(f"its reply ran past {TOKENS} tokens.") from None


def _line(text: str) -> str:
    """Text that can open no turn."""
    return " ".join(text.replace("<", "(").replace("===", "=").split())


def _turns(text: str) -> Turns:
    pairs = (each.split("\n", 1) for each in f"\n{text}".split("\n=== ")[1:])
    return [{"role": role, "content": content.strip()} for role, content in pairs]


def _reply(name: str, thread: str, turns: Turns, schema: str | None) -> tuple[str, int, int]:
    """In the child."""
    from llmrec.llm.chat import chat

    return chat(name, thread).reply(turns, schema, TOKENS if schema else ANSWER)
