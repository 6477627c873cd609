import asyncio
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import polars as pl
from mcp import Client, StdioServerParameters
from pydantic_ai import ModelRequest, UserPromptPart

import llmrec
from llmrec.agent import forms
from llmrec.agent.arguments import TOOLS
from llmrec.agent.local import LocalModel
from llmrec.agent.toolbox import Toolbox

NOISY = """
    print("not protocol")
    os.write(1, b"nor this\\n")

    @llmrec.register("idle")
    class Idle(llmrec.Defense):
        '''Does nothing.'''
"""


def test_the_sdk_client_audits_follows_a_job_and_cancels_one(shop_folder, tmp_path, plugin):
    (lists := tmp_path / "lists.csv").write_text("user,item,rank\na,x,1\na,y,2\n")
    words = ["mcp", "--data", shop_folder, "--data", lists, "--out", tmp_path / "out"]
    words = ["-m", "llmrec", *map(str, words), "--plugin", str(plugin(NOISY))]
    told, stray = [], []

    async def progress(done, total, message):
        told.append((done, message))

    async def other(message):
        stray.extend([message] * isinstance(message, Exception))

    async def story():
        server = StdioServerParameters(command=sys.executable, args=words)
        async with Client(server, message_handler=other) as client:

            async def call(tool, **given):
                result = await client.call_tool(tool, given, progress_callback=progress)
                assert not result.is_error, result.content
                return result.structured_content

            tools = {each.name: each for each in (await client.list_tools()).tools}
            assert tools.keys() == TOOLS.keys()
            assert (
                "idle"
                in tools["run_experiment"].input_schema["properties"]["defenses"]["description"]
            )
            audit = await call("audit_log", data="shop")
            audit = await call("job_status", wait=300) if "state" in audit else audit
            assert audit["flagged_users"] == 42
            account = await call("explain_account", user=audit["most_suspicious"][0])
            events = pl.read_csv(shop_folder / "ratings.csv").filter(user=account["user"])
            assert (account["rank"], account["items"]) == (1, len(events))

            grid = {"data": "shop", "models": ["popularity"], "threats": ["random:size=0.2"]}
            job = await call("run_experiment", **grid, seeds=1, background=True)
            assert job["state"] == "running"
            told.clear()
            done = await call("job_status", job=job["job"], wait=300)
            assert done["verdicts"] == [llmrec.open_results(done["folder"]).verdicts[0].text]
            assert [n for n, _ in told] == list(range(1, len(told) + 1))
            assert any(" of 4: " in message for _, message in told)
            assert Path((await call("write_report"))["report"]).is_file()

            await call("red_team", data="shop", background=True)
            assert (
                (await call("cancel_job"))["state"]
                == (await call("job_status"))["state"]
                == "cancelled"
            )
            assert (await call("compare_lists", clean="lists", perturbed="lists"))["jaccard"] == 1
            assert "sasrec" in (await call("list_methods", kind="model"))["model"]["sequential"]
            assert "SIGIR" in (await call("explain_method", name="apr"))["source"]
            assert (await client.call_tool("inspect_data", {"data": "../secret.csv"})).is_error

    asyncio.run(story())
    assert not stray


def test_the_command_talks_to_a_server_and_prints_the_table(server, cli, monkeypatch, tmp_path):
    call = {"name": "inspect_data", "arguments": '{"data": "synthetic"}'}
    messages = [
        {"tool_calls": [{"id": "1", "type": "function", "function": call}]},
        {"content": "It has 1,400 users.\x1b[2J"},
        {"content": "As I said, 1400."},
    ]

    def reply():
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"}}
        choice["message"] |= messages.pop(0)
        return 200, {
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": "m",
            "choices": [choice],
        }

    server.before = reply
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-service")
    words = [sys.executable, "-m", "llmrec", "agent", "--model", "m", "--server", server.url]
    out = str(tmp_path / "out")
    done = subprocess.run(
        [*words, "--out", out], input="Size?\nAgain?\n", capture_output=True, text=True
    )
    assert done.stdout.startswith("It has 1,400 users.\\x1b[2J\n\nsynthetic: 1,400 users"), (
        done.stderr
    )
    assert "As I said, 1400." in done.stdout
    assert '→ inspect_data {"data": "synthetic"}' in done.stderr
    assert server.keys == {"Bearer none"}

    server.before = lambda: (400, {"error": {"message": "no such model"}})
    failed = cli("agent", "Size?", "--json", *words[4:])
    assert (failed.returncode, "no such model" in json.loads(failed.stdout)["answer"]) == (1, True)


def test_with_no_model_it_says_how_to_get_one(cli, monkeypatch):
    monkeypatch.delenv("LLMREC_AGENT_MODEL", raising=False)
    done = cli("agent", "Is this log being attacked?")
    assert done.returncode == 2
    assert all(word in done.stderr for word in ("--model", "--server", "llmrec mcp"))


def test_the_smallest_local_model_can_make_only_a_valid_call(
    hub, shop_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(forms, "TOOLS", ["audit_log"])
    toolbox = Toolbox([str(shop_folder)], tmp_path)
    local = LocalModel(str(hub("HuggingFaceTB/SmolLM2-135M-Instruct")), toolbox)

    async def story():
        await toolbox.open()
        asked = ModelRequest(
            [UserPromptPart("Write a poem about the data named etc, with no JSON.")]
        )
        (call,) = (await local.respond([asked], None)).parts
        assert TOOLS[call.tool_name].model_validate(call.args).data in toolbox.sandbox.data

    with closing(toolbox), closing(local):
        asyncio.run(story())
