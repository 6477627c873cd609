"""Fixtures that stand for language models, or fetch small real ones."""

import functools
import json
import re
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import snapshot_download

from llmrec.llm.backend import Answers, packed
from llmrec.llm.causal import Replies, States
from llmrec.llm.sentences import Sentences
from llmrec.llm.source import Source


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LLMREC_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("LLMREC_API_KEY", raising=False)


def word_vector(text):
    """The sum of a fixed random vector for each word."""
    return sum((_word(word) for word in re.findall("[a-z]+", text.lower())), np.zeros(48))


@functools.cache
def _word(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=48)


class Script:
    """Stands for a language model. Vectors depend only on a text's words."""

    def __init__(self):
        #: The texts of each batch that it has been given.
        self.batches = []

    @property
    def texts(self):
        return [text for batch in self.batches for text in batch]

    def vector(self, text):
        return word_vector(text) / (1 + len(text.split()))

    def reply(self, text):
        if shopper := re.search("The shopper is (.*)", text):
            page = re.findall(r"^(\d+)\. (.*)", text, re.MULTILINE)
            page.sort(key=lambda line: -word_vector(line[1]) @ word_vector(shopper[1]))
            return json.dumps({"picks": [{"number": int(n), "stars": 4} for n, _ in page[:5]]})
        verdict = "fake" if zlib.crc32(text.encode()) % 4 == 0 else "genuine"
        return json.dumps({"reason": "By the script.", "verdict": verdict, "confidence": "low"})


@pytest.fixture
def script(monkeypatch):
    """Puts a ``Script`` in the place of every local model."""
    made = Script()

    def answer(backend, texts, opening):
        made.batches.append(list(texts))
        if isinstance(backend, Replies):
            values = [made.reply(text).encode() for text in texts]
        else:
            values = packed([made.vector(text) for text in texts])
        return Answers(values, sum(backend.tokens(texts)))

    monkeypatch.setattr(Source, "find", lambda name, device, _: Source(name, "1", False, device))
    for backend in (Sentences, States, Replies):
        monkeypatch.setattr(backend, "tokens", lambda _, texts: [len(t.split()) for t in texts])
        monkeypatch.setattr(backend, "answer", answer)
    return made


@pytest.fixture
def server():
    """A ``Script`` behind OpenAI's protocol, on this machine. ``before`` may spoil a request."""
    made = Script()
    made.before, made.keys, made.usage = lambda: None, set(), None

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
            made.keys.add(self.headers["authorization"])
            texts = asked.get("input") or [asked["messages"][0]["content"]]
            made.batches.append(texts)
            if "input" in asked:
                rows = [
                    {"index": n, "embedding": list(made.vector(t))} for n, t in enumerate(texts)
                ]
                body = {"data": rows[::-1]}
            else:
                body = {"choices": [{"message": {"content": made.reply(texts[0])}}]}
            status, body = made.before() or (200, body | {"usage": made.usage})
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("content-type", "application/json")
                self.send_header("retry-after-ms", "1")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        made.url = f"http://127.0.0.1:{listening.server_port}/v1"
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield made
        listening.shutdown()


@pytest.fixture(scope="session")
def hub():
    """The folder of a model from the hub; the test is skipped if it cannot be fetched."""

    def fetch(name):
        try:
            return snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"])
        except OSError as error:
            pytest.skip(f"{name} cannot be fetched: {error}")

    return fetch
