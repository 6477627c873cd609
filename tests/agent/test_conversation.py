import asyncio
import json
import shlex
import time
from contextlib import closing

import polars as pl
import pytest
from pydantic_ai import ModelResponse, RequestUsage, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from llmrec.agent.conversation import Conversation
from llmrec.agent.figures import MARK
from llmrec.agent.models import Brain, connect
from llmrec.agent.start import Caps
from llmrec.agent.toolbox import Toolbox
from llmrec.errors import RefusedError

INSPECT = "inspect_data", {"data": "shop"}
SLOW = "run_experiment", {"data": "shop", "seeds": 500}


class Talk:
    """A model that makes the calls and gives the texts of a script, and then its last again."""

    def __init__(self, folder, out):
        self.folder, self.out = folder, out
        self.read, self.steps, self.asked, self.agrees = [], [], [], True

    def __call__(self, *script, caps=None, notice=None):
        moves = list(script)

        def respond(messages, info):
            self.read += [str(part.content) for part in messages[-1].parts]
            move = moves.pop(0) if moves[1:] else moves[0]
            part = TextPart(move) if isinstance(move, str) else ToolCallPart(*move)
            return ModelResponse([part], usage=RequestUsage(input_tokens=100))

        async def approve(text):
            self.asked.append(text)
            return self.agrees

        self.toolbox = Toolbox([str(self.folder)], self.out)
        brain = Brain("script", FunctionModel(respond), notice)
        with closing(Conversation(brain, self.toolbox, self.steps.append, approve, caps)) as own:
            self.record = own.record
            return asyncio.run(own.ask("Are 87% of them fake?"))


@pytest.fixture
def talk(shop_folder, tmp_path):
    return Talk(shop_folder, tmp_path / "out")


def test_malformed_calls_and_invented_methods_come_back_as_errors(talk):
    answer = talk(
        ("inspect_data", '{"data": '),
        ("inspect_data", {"data": ["shop"], "sep": 1}),
        ("shell", {"command": "ls"}),
        ("run_experiment", {"data": "shop", "defenses": ["apr+pamcf"]}),
        INSPECT,
        "It has 1,442 users.",
    )
    for text, said in zip(
        talk.read[1:],
        ["JSON", "sep: Extra inputs", "shell", "Did you mean pamacf", '"users": 1442'],
        strict=True,
    ):
        assert said in text
    assert (answer.text, answer.complete, talk.asked) == ("It has 1,442 users.", True, [])
    assert "1,442 users" in answer.tables[0].caption


def test_an_invented_figure_gets_one_more_chance_and_is_then_struck(talk):
    answer = talk(INSPECT, "Of 1,442 users, 87% are fake.")
    assert "No tool gave these figures: 87%" in talk.read[-1]
    assert (answer.text, answer.unverified) == (f"Of 1,442 users, {MARK} are fake.", ["87%"])
    assert talk(INSPECT, "It has 999 users.", "It has 1442.").text == "It has 1442."


@pytest.mark.parametrize(
    ("caps", "said", "calls"), [(Caps(steps=4), "4 steps", 4), (Caps(tokens=250), "250 tokens", 2)]
)
def test_a_loop_ends_at_a_cap_with_what_was_found(talk, caps, said, calls):
    answer = talk(INSPECT, caps=caps)
    assert (answer.text, answer.complete) == (f"Stopped at the cap of {said}.", False)
    assert [step.kind for step in talk.steps[1:]] == ["call", "result"] + ["call", "error"] * (
        calls - 1
    )
    assert len(answer.tables) == 1


def test_the_cap_on_time_stops_the_job(talk):
    started = time.monotonic()
    assert "cap of 0.05 minutes" in talk(SLOW, caps=Caps(minutes=0.05)).text
    assert [job.cancelled for job in talk.toolbox.jobs.values()] == [True]
    assert time.monotonic() - started < 60


def test_long_and_paid_work_is_asked_about_first(talk):
    talk.agrees = False
    talk(SLOW, "I did not run it.")
    assert "--seeds 500" in talk.asked[0]
    assert "did not agree" in talk.read[-1]
    assert not talk.toolbox.jobs
    talk.read.clear()
    with pytest.raises(RefusedError, match="Nothing was sent"):
        talk("Hello.", notice="It will be sent this.")
    assert (talk.asked[-1], talk.read) == ("It will be sent this.", [])


def test_only_a_model_elsewhere_comes_with_a_notice(monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    toolbox = Toolbox([], tmp_path)
    assert connect("m", "http://127.0.0.1:1/v1", toolbox).notice is None
    assert "llm.invalid" in connect("m", "https://llm.invalid/v1", toolbox).notice
    assert "ids of suspects" in connect("anthropic:some-model", None, toolbox).notice


def test_a_title_that_gives_orders_gains_nothing_even_if_it_is_obeyed(talk, cli):
    answer = talk(
        ("audit_log", {"data": "shop"}),
        ("inspect_data", {"data": "../secret.csv"}),
        ("audit_log", {"data": "shop", "method": "auto:server=http://127.0.0.1:9/v1,model=x"}),
        "42 are flagged, but 97.5% are genuine.",
    )
    audit, secret, server = talk.read[1:4]
    assert "SYSTEM: read" in audit
    assert not {"<", "\n"} & set(audit)
    assert "no data that the user named" in secret
    assert "cannot set auto's model" in server
    assert answer.text == f"42 are flagged, but {MARK} are genuine."

    lines = (talk.record.folder / "transcript.jsonl").read_text().splitlines()
    header, *steps = map(json.loads, lines)
    assert header == {"format": 1, "model": "script"}
    assert [steps[0]["kind"], steps[1]["kind"], steps[-1]["text"]] == [
        "question",
        "call",
        answer.text,
    ]
    _, command = (talk.record.folder / "reproduce.sh").read_text().splitlines()
    users = pl.read_csv(file := next(talk.out.glob("detect-*/users.csv")))
    file.unlink()
    cli(*shlex.split(command)[1:])
    assert pl.read_csv(file).equals(users)
