"""A conversation with a local model, whose replies can be held to a JSON schema."""

import os
from functools import lru_cache
from typing import Any

import torch

from llmrec.llm.causal import chat_text, check_length, decode, tokenizer_of
from llmrec.llm.source import Source


class Chat:
    """Whatever opening a call shares with the one before is not read again."""

    def __init__(self, source: Source) -> None:
        self._source, self._read = source, list[int]()
        self._past: Any = None

    @torch.inference_mode()
    def reply(
        self, turns: list[dict[str, str]], schema: str | None, longest: int
    ) -> tuple[str, int, int]:
        """The reply, and how many tokens were read and written."""
        source = self._source
        ids = tokenizer_of(source)(chat_text(source, turns), add_special_tokens=False)["input_ids"]
        check_length(source, len(ids) + longest, "Begin a new conversation.")
        kept = len(os.path.commonprefix([self._read, ids[:-1]]))  # noqa: RUF071
        if not kept or not self._past.is_croppable or any(self._past.is_sliding):
            kept, self._past = 0, None
        elif surplus := self._past.get_seq_length() - kept:
            self._past.crop(-surplus)
        past, self._read = self._past, []
        new = torch.tensor([ids[kept:]], device=source.device)
        real = new.new_ones(1, len(ids))
        (reply,), self._past = decode(source, new, real, past, schema, longest)
        self._read = ids
        return tokenizer_of(source).decode(reply, skip_special_tokens=True), len(ids), len(reply)


@lru_cache(maxsize=3)
def chat(name: str, thread: str) -> Chat:
    """Threads share the model, and each keeps what it has read."""
    return Chat(Source.find(name, "cuda" if torch.cuda.is_available() else "cpu"))
