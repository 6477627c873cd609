"""``llmrec agent`` and ``llmrec mcp``: the tools, for a language model."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from llmrec.cli.data_options import with_read_options
from llmrec.cli.display import JsonFlag, console, print_json
from llmrec.cli.options import Named, Plugins, Workspace
from llmrec.errors import MissingExtraError, SpecError
from llmrec.terminal import plain

if TYPE_CHECKING:
    from llmrec.agent.conversation import Conversation
    from llmrec.agent.record import Answer, Step
    from llmrec.agent.toolbox import Toolbox


@with_read_options
def agent(
    question: Annotated[
        str | None, typer.Argument(metavar="[QUESTION]", help="Without one, it keeps asking.")
    ] = None,
    data: Named = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A hub name or folder, PROVIDER:NAME, or the server's name for it."
        ),
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server.")
    ] = None,
    out: Workspace = Path("llmrec-runs"),
    steps: Annotated[
        int, typer.Option(metavar="N", min=1, help="The most steps for a question.")
    ] = 12,
    tokens: Annotated[
        int, typer.Option(metavar="N", min=1, help="The most tokens for a question.")
    ] = 200_000,
    minutes: Annotated[
        float, typer.Option(metavar="M", min=0, help="The most minutes for a question.")
    ] = 30,
    yes: Annotated[bool, typer.Option("--yes", help="Agree to long or paid work.")] = False,
    plugins: Plugins = None,
    as_json: JsonFlag = False,
    *,
    read: dict[str, Any],
) -> None:
    """Ask in plain words, and get an answer from llmrec's own results.

    The exit status is 1 if the model gave no answer within the caps.
    """
    import asyncio

    from llmrec.agent.display import step_text
    from llmrec.agent.start import Caps, converse

    errors = console(stderr=True)
    spinner = errors.status("")

    def show(step: Step) -> None:
        if step.kind != "progress":
            errors.print(step_text(step), soft_wrap=True)
        spinner.update(step_text(step) if step.kind == "progress" else "Working")

    async def approve(text: str) -> bool:
        spinner.stop()
        errors.print(plain(text), soft_wrap=True)
        if not yes and not sys.stdin.isatty():
            errors.print("There is no terminal to ask in, so the answer is no. --yes agrees.")
        agreed = yes or (sys.stdin.isatty() and typer.confirm("Go ahead?", err=True))
        spinner.start()
        return agreed

    toolbox = _toolbox(data, out, plugins, read)
    talk = converse(model, server, toolbox, show, approve, Caps(steps, tokens, minutes))
    if as_json and question is None:
        raise SpecError("--json prints one answer. Give a QUESTION.")
    with closing(talk), asyncio.Runner() as runner:
        complete = True
        for each in _questions() if question is None else [question]:
            with spinner:
                answer = runner.run(talk.ask(each))
            _print(answer, talk, as_json)
            complete = answer.complete or question is None
    if talk.record.folder and not as_json:
        where = f"The transcript, and the commands that repeat this, are in {talk.record.folder}."
        errors.print(plain(where), soft_wrap=True)
    raise typer.Exit(0 if complete else 1)


def _questions() -> Iterator[str]:
    errors = console(stderr=True)
    errors.print("Ask a question. An empty line ends the conversation.\n> ", end="")
    while line := sys.stdin.readline().strip():
        yield line
        errors.print("\n> ", end="")


def _print(answer: Answer, talk: Conversation, as_json: bool) -> None:
    from llmrec.agent.display import answer_parts

    if as_json:
        calls = [dict(zip(("tool", "arguments", "result"), c, strict=True)) for c in answer.calls]
        about = {"answer": answer.text, "complete": answer.complete, "calls": calls}
        print_json(about | {"unverified": answer.unverified, "transcript": talk.record.folder})
        return
    for part in answer_parts(answer):
        console().print(part)


@with_read_options
def mcp(
    data: Named = None,
    out: Workspace = Path("llmrec-runs"),
    plugins: Plugins = None,
    *,
    read: dict[str, Any],
) -> None:
    """Offer the agent's tools to an MCP client, on standard input and output."""
    import asyncio

    if not find_spec("mcp"):
        raise MissingExtraError("The MCP server", "mcp")
    from llmrec.agent import server

    asyncio.run(server.serve(_toolbox(data, out, plugins, read, patience=server.PATIENCE)))


def _toolbox(
    data: list[str] | None, out: Path, plugins: list[Path] | None, read: dict[str, Any], **more: Any
) -> Toolbox:
    from llmrec.agent.toolbox import Toolbox
    from llmrec.data.options import ReadOptions

    return Toolbox(
        data or (), out, ReadOptions.checked(read), tuple(map(str, plugins or ())), **more
    )
