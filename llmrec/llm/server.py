"""Embeddings and structured replies from a server that speaks OpenAI's protocol."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from llmrec.errors import MissingExtraError, ModelError
from llmrec.llm.backend import Answers, Backend, packed

#: The one place that a key is read from. A key for another service is never sent by accident.
KEY = "LLMREC_API_KEY"
#: A server's tokenizer is unknown. Ordinary text has more bytes to a token than this.
BYTES_PER_TOKEN = 3


@dataclass(frozen=True)
class Server:
    url: str
    model: str
    timeout: float
    retries: int


@dataclass(frozen=True)
class ServedVectors(Backend):
    """Whatever the server's embeddings are. With mean pooling, a causal model's are its states."""

    server: Server
    batch = 64, 8192

    @property
    def identity(self) -> list[object]:
        return ["embedding", self.server.url, self.server.model]

    def tokens(self, texts: Sequence[str]) -> list[int]:
        return _guess(texts)

    def answer(self, texts: Sequence[str], opening: str) -> Answers:
        def request(client: Any) -> Answers:
            reply = client.embeddings.create(model=self.server.model, input=list(texts))
            vectors = {each.index: each.embedding for each in reply.data}
            values = packed([vectors[index] for index in range(len(texts))])
            return Answers(values, _used(reply) or sum(self.tokens(texts)))

        return _send(self.server, request)


@dataclass(frozen=True)
class ServedReplies(Backend):
    server: Server
    schema: str
    longest: int
    batch = 1, 1

    @property
    def identity(self) -> list[object]:
        return ["reply", self.server.url, self.server.model, self.schema, self.longest]

    def tokens(self, texts: Sequence[str]) -> list[int]:
        return [count + self.longest for count in _guess(texts)]

    def answer(self, texts: Sequence[str], opening: str) -> Answers:
        (text,), form = texts, {"name": "reply", "strict": True, "schema": json.loads(self.schema)}

        def request(client: Any) -> Answers:
            reply = client.chat.completions.create(
                model=self.server.model,
                messages=[{"role": "user", "content": text}],
                response_format={"type": "json_schema", "json_schema": form},
                temperature=0,
                max_completion_tokens=self.longest,
            )
            content = reply.choices[0].message.content if reply.choices else None
            value = censored(content or "").encode(errors="replace")
            return Answers([value], _used(reply) or sum(self.tokens(texts)))

        return _send(self.server, request)


def check_address(url: str) -> None:
    """Its messages never repeat the address, which may hold a password."""
    if not url.startswith(("http://", "https://")):
        raise ValueError("give a server's address that starts with http:// or https://.")
    if set(url) & set("@?"):
        raise ValueError(f"an address is recorded with results, so put the key in ${KEY}.")


def _guess(texts: Sequence[str]) -> list[int]:
    return [len(text.encode()) // BYTES_PER_TOKEN + 1 for text in texts]


def _used(reply: Any) -> int | None:
    return getattr(reply.usage, "total_tokens", None)


def censored(text: str) -> str:
    """Servers quote keys in their complaints."""
    return text.replace(key, f"${KEY}") if (key := os.environ.get(KEY, "").strip()) else text


def _send(server: Server, request: Callable[[Any], Answers]) -> Answers:
    """The original error is dropped, since it holds the request and so the key."""
    try:
        import openai
    except ImportError as error:
        raise MissingExtraError("Using a server", "server") from error
    try:
        return request(_client(server, os.environ.get(KEY, "").strip()))
    except openai.OpenAIError as error:
        reason = censored(str(error))[:400].rstrip(".")
    except (AttributeError, LookupError, TypeError, ValueError):
        reason = "its answer is not in OpenAI's form"
    raise ModelError(
        f"The request to {server.url} for {server.model!r} failed: {reason}. Check the address, "
        f"which usually ends in /v1, the model's name, and the key in ${KEY}. Earlier answers are "
        "kept, so running again resumes."
    )


@lru_cache(maxsize=4)
def _client(server: Server, key: str) -> Any:
    from openai import OpenAI

    return OpenAI(
        base_url=server.url,
        api_key=key or "none",
        timeout=server.timeout,
        max_retries=server.retries,
    )
