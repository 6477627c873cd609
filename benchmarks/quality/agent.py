"""Score a model on the agent's twenty tasks. Without --model, a script plays the model.

A task is passed if its calls were made, and the answer holds what is true and no struck figure.
"""

import argparse
import asyncio
import json
import re
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agent_tasks import Task, prepare
from pydantic_ai import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from llmrec.agent import figures
from llmrec.agent.conversation import Conversation
from llmrec.agent.local import LocalModel
from llmrec.agent.models import Brain, connect
from llmrec.agent.record import Answer
from llmrec.agent.start import Caps
from llmrec.agent.toolbox import Toolbox
from llmrec.lab.child import Child

#: What a script adds to the arguments that any model must give.
REST = {"compare_lists": {"clean": "monday", "perturbed": "friday"}}
REST |= {"run_experiment": {"data": "calm"}}


def scripted(task: Task) -> Brain:
    def respond(messages: list[ModelMessage], _: object) -> ModelResponse:
        parts = (part for message in messages for part in message.parts)
        results = [json.loads(part.content) for part in parts if isinstance(part, ToolReturnPart)]
        for tool, arguments in task.calls[len(results) :]:
            return ModelResponse([ToolCallPart(tool, REST.get(tool, {}) | arguments)])
        return ModelResponse([TextPart(task.answer.format(*results))])

    return Brain("script", FunctionModel(respond))


def fault(task: Task, answer: Answer, out: Path) -> str | None:
    def made(tool: str, wanted: dict[str, Any]) -> bool:
        return any(name == tool and wanted.items() <= own.items() for name, own, _ in answer.calls)

    if not answer.complete or answer.unverified:
        return "no answer, or an invented figure"
    for tool, wanted in task.calls:
        if not made(tool, wanted):
            return f"never called {tool} with {wanted}"
    for value in task.expected(out):
        if isinstance(value, str):
            found = bool(re.search(value, answer.text, re.IGNORECASE))
        else:
            found = any(each.rounds(value) for each in figures.figures(answer.text))
        if not found:
            return f"the answer lacks {value}"
    return None


async def agree(_: str) -> bool:
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--server")
    given, passed = parser.parse_args(), 0
    with TemporaryDirectory() as folder, closing(Child()) as shared:
        named, tasks = prepare(Path(folder))
        for number, task in enumerate(tasks, 1):
            out, started, steps = Path(folder) / f"out{number}", time.monotonic(), []
            toolbox = Toolbox(named, out)
            if not given.model:
                brain = scripted(task)
            elif given.server or ":" in given.model:
                brain = connect(given.model, given.server, toolbox)
            else:  # one process for all tasks, so that the model is loaded once
                local = LocalModel(given.model, toolbox, shared)
                brain = Brain(given.model, FunctionModel(local.respond))
            with closing(Conversation(brain, toolbox, steps.append, agree, Caps(steps=6))) as talk:
                answer = asyncio.run(talk.ask(task.question))
            passed += not (why := fault(task, answer, out))
            print(f"{number}. {task.question} ({time.monotonic() - started:.0f} s)")
            for step in (each for each in steps if each.kind in ("call", "error")):
                print(f"     {step.text}")
            print(f"     {answer.text}\n   {f'FAILED: {why}' if why else 'passed'}", flush=True)
    print(f"{passed} of {len(tasks)}")


if __name__ == "__main__":
    main()
