"""The tools over the Model Context Protocol, on standard input and output."""

from __future__ import annotations

from contextlib import closing
from itertools import count
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

import llmrec
from llmrec.agent import wording
from llmrec.agent.arguments import WORK
from llmrec.agent.toolbox import Toolbox
from llmrec.errors import LlmrecError
from llmrec.lab.events import Status

#: Seconds for which a tool waits for its job. Clients often give up at sixty.
PATIENCE = 45
WRITING = {*WORK, "write_report", "cancel_job"}


async def serve(toolbox: Toolbox) -> None:
    async def list_tools(*_: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name,
                description=schema.pop("description"),
                input_schema=schema,
                annotations=types.ToolAnnotations(
                    read_only_hint=name not in WRITING,
                    destructive_hint=False,
                    open_world_hint=False,
                ),
            )
            for name, schema in wording.schemas(toolbox).items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        ticks = count(1)

        async def watch(status: Status) -> None:
            """Progress must rise, and a job's own count may stand still."""
            await context.session.report_progress(next(ticks), None, str(status))

        try:
            digest = await toolbox.call(call.name, call.arguments or {}, watch=watch)
        except LlmrecError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        facts = wording.compact(digest.facts) | (
            {"command": digest.command} if digest.command else {}
        )
        text = types.TextContent(text=wording.spelt(facts))
        return types.CallToolResult(content=[text], structured_content=facts)

    with closing(toolbox):
        await toolbox.open()
        server = Server(
            "llmrec",
            version=llmrec.__version__,
            instructions=wording.instructions(toolbox),
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
