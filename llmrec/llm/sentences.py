"""Embeddings from sentence-transformers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from llmrec.llm.backend import Answers, Backend, packed
from llmrec.llm.causal import count_tokens
from llmrec.llm.source import Source, explained


@dataclass(frozen=True)
class Sentences(Backend):
    source: Source
    batch = 256, 4096

    @property
    def identity(self) -> list[object]:
        return ["embedding", *self.source.identity]

    def tokens(self, texts: Sequence[str]) -> list[int]:
        return count_tokens(self.source, texts)

    def answer(self, texts: Sequence[str], opening: str) -> Answers:
        vectors = _load(self.source).encode(
            list(texts), batch_size=len(texts), convert_to_tensor=True
        )
        return Answers(packed(vectors.float().cpu()), sum(self.tokens(texts)))


@lru_cache(maxsize=1)
def _load(source: Source) -> Any:
    from sentence_transformers import SentenceTransformer

    with explained(source.name):
        return SentenceTransformer(
            source.name, device=source.device, model_kwargs=source.weights, **source.safely
        )
