import json
import sqlite3
import threading
import time
import traceback
from contextlib import closing

import numpy as np
import pytest

import llmrec
from llmrec.defenses.detection.llm_judge import LLMJudge, Verdict
from llmrec.errors import BudgetError, MethodError, ModelError
from llmrec.llm import cache
from llmrec.llm.model import LanguageModel
from llmrec.output import cache_folder

TEXTS = [f"text {letter}" for letter in "abcdefghijkl"]
KEY = "sk-never-to-be-seen"


def model(server, **settings):
    return LanguageModel(LLMJudge.configure({"server": server.url, "model": "m"} | settings))


def test_vectors_come_back_in_order_and_a_paid_job_is_announced(server, capsys):
    np.testing.assert_allclose(model(server).embed(TEXTS), list(map(server.vector, TEXTS)), 1e-6)
    assert "12 texts" in capsys.readouterr().err


def test_no_more_requests_run_at_once_than_allowed(server):
    gate, running, most = threading.Barrier(3, timeout=20), [], []

    def hold():
        running.append(0)
        gate.wait()
        time.sleep(0.02)
        most.append(len(running))
        running.pop()

    server.before = hold
    assert None not in model(server, concurrency=3).replies(TEXTS, Verdict, 50)
    assert max(most) == 3


def test_busy_servers_are_retried_and_slow_ones_time_out(server):
    server.before = lambda: (429, {}) if len(server.batches) < 3 else None
    assert model(server, retries=2).replies(["a"], Verdict, 50) != [None]
    server.before = lambda: time.sleep(1)
    with pytest.raises(ModelError, match="timed out"):
        model(server, retries=0, timeout=0.1).replies(["b"], Verdict, 50)


@pytest.mark.parametrize("answer", [(500, {}), (200, {"data": []}), (200, "a web page")])
def test_a_failure_keeps_the_answers_so_far(server, answer):
    texts = [f"text {n}" for n in range(200)]
    server.before = lambda: answer if len(server.batches) == 3 else None
    with pytest.raises(ModelError, match="resumes"):
        model(server, retries=0, concurrency=1).embed(texts)
    model(server).embed(texts)
    assert len(server.texts) == len(texts) + len(server.batches[2])


def test_the_cap_holds_when_the_server_counts_more_tokens_than_were_estimated(server):
    server.usage = {"total_tokens": 400}
    with pytest.raises(BudgetError, match="Stopped after 800 tokens"):
        model(server, max_tokens=810, concurrency=1).replies(TEXTS, Verdict, 50)
    assert len(server.texts) == 2


def test_the_key_goes_to_the_server_and_nowhere_else(server, shop, monkeypatch, tmp_path, capfd):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-service")
    model(server).embed(["a"])
    monkeypatch.setenv("LLMREC_API_KEY", KEY)
    server.reply = lambda _: json.dumps({"reason": KEY, "verdict": "fake", "confidence": "low"})
    method = f"llm-judge:server={server.url},model=m,screen=radaboost,top=3"
    llmrec.detect(shop, method, out=tmp_path)
    assert server.keys == {"Bearer none", f"Bearer {KEY}"}
    server.before = lambda: (401, {"error": {"message": f"{KEY} is wrong"}})
    with pytest.raises(ModelError, match="is wrong") as caught:
        model(server).embed(["b"])
    assert KEY not in "".join([*traceback.format_exception(caught.value), *capfd.readouterr()])
    for file in (*tmp_path.iterdir(), *cache_folder().iterdir()):
        assert KEY.encode() not in file.read_bytes()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"server": "localhost:1", "model": "m"}, "starts with http"),
        ({"server": f"localhost:1?key={KEY}", "model": "m"}, "starts with http"),
        ({"server": f"http://me:{KEY}@localhost:1", "model": "m"}, "LLMREC_API_KEY"),
        ({"server": "http://localhost:1"}, "also give model"),
    ],
)
def test_an_unusable_address_is_refused_and_not_repeated(settings, message):
    with pytest.raises(MethodError, match=message) as caught:
        LLMJudge(**settings)
    assert KEY not in str(caught.value)


def test_nonsense_is_no_answer_and_is_asked_again_once_the_server_is_mended(server):
    sense, server.reply = server.reply, lambda _: "<html>Bad gateway"
    assert model(server).replies(["a"], Verdict, 50) == [None]
    server.reply = sense
    assert model(server).replies(["a"], Verdict, 50) != [None]


def test_a_damaged_answer_in_the_cache_is_asked_again(server):
    whole = model(server).embed(TEXTS)
    with closing(sqlite3.connect(cache_folder() / cache.NAME)) as db, db:
        db.execute("UPDATE answers SET value = zeroblob(length(value)) WHERE rowid = 1")
    np.testing.assert_array_equal(model(server).embed(TEXTS), whole)
    assert len(server.texts) == len(TEXTS) + 1
