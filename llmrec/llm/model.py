"""The one interface through which methods use a language model."""

import json
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError, model_validator

from llmrec.errors import ModelError
from llmrec.llm.backend import Backend
from llmrec.llm.causal import Replies, States
from llmrec.llm.job import Budget, run_job
from llmrec.llm.oversight import JobProgress, Oversight
from llmrec.llm.sentences import Sentences
from llmrec.llm.server import ServedReplies, ServedVectors, Server, check_address
from llmrec.llm.source import Source
from llmrec.registry.declaration import MethodConfig
from llmrec.workers import Inline, Threads

Reply = TypeVar("Reply", bound=BaseModel)
Vectors = NDArray[np.float32]

#: For each use, the default on a CPU and on a GPU, each with the gigabytes that it downloads.
DEFAULTS = {
    "embedding": (
        ("sentence-transformers/all-MiniLM-L6-v2", 0.09),
        ("sentence-transformers/all-mpnet-base-v2", 0.44),
    ),
    "states": (("HuggingFaceTB/SmolLM2-135M-Instruct", 0.27), ("Qwen/Qwen2.5-1.5B-Instruct", 3.1)),
    "reply": (("Qwen/Qwen2.5-1.5B-Instruct", 3.1), ("Qwen/Qwen2.5-7B-Instruct", 15.2)),
}
#: The cap on a server's tokens when none is given.
PAID = 2_000_000


class ModelSettings(MethodConfig):
    """The settings that every method with a language model has."""

    #: A key of ``DEFAULTS``.
    use: ClassVar[str]

    model: str = Field(
        "auto",
        min_length=1,
        description="A name on the Hugging Face hub, a folder, or the server's name for it.",
    )
    server: str | None = Field(
        None,
        description="An OpenAI-compatible server to send text to, such as http://localhost:8080/v1.",
    )
    max_tokens: Annotated[int, Field(ge=0)] | Literal["auto"] = Field(
        "auto",
        description=f"The most tokens to spend. auto: {PAID:,} on a server, and else any number.",
    )
    concurrency: int = Field(4, ge=1, le=256, description="Requests to the server at a time.")
    timeout: float = Field(120, gt=0, description="Seconds to wait for the server's answer.")
    retries: int = Field(3, ge=0, le=20, description="Further tries of a request that failed.")

    @model_validator(mode="after")
    def _usable_server(self) -> Self:
        if self.server:
            check_address(self.server)
        if self.server and self.model == "auto":
            raise ValueError("with a server, also give model, the name that it knows.")
        return self


class LanguageModel:
    """Answers are cached on disk, so only new texts reach the model."""

    def __init__(
        self, settings: ModelSettings, device: str = "cpu", oversight: Oversight | None = None
    ) -> None:
        self._settings, self._device, self._oversight = settings, device, oversight or Oversight()
        default = DEFAULTS[settings.use][device != "cpu"][0]
        self.name = default if settings.model == "auto" else settings.model
        cap = settings.max_tokens
        self.budget = Budget((PAID if settings.server else None) if cap == "auto" else cap)
        self._server = None
        if settings.server:
            self._server = Server(
                settings.server.rstrip("/"), self.name, settings.timeout, settings.retries
            )

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A sentence embedding for each text."""
        return self._vectors(
            ServedVectors(self._server) if self._server else Sentences(self._source), texts
        )

    def states(self, texts: Sequence[str]) -> Vectors:
        """For each text, the mean of its tokens' last hidden states."""
        return self._vectors(
            ServedVectors(self._server) if self._server else States(self._source), texts
        )

    def replies(self, texts: Sequence[str], form: type[Reply], longest: int) -> list[Reply | None]:
        """A reply of that form to each text, or None where it is unusable."""
        schema = json.dumps(form.model_json_schema())
        backend = (
            ServedReplies(self._server, schema, longest)
            if self._server
            else Replies(self._source, schema, longest)
        )
        values = self._run(backend, texts, lambda each: _parsed(form, each) is not None)
        return [_parsed(form, value) for value in values]

    @cached_property
    def _source(self) -> Source:
        sizes = dict(each for pair in DEFAULTS.values() for each in pair)
        return Source.find(self.name, self._device, sizes.get(self.name))

    def _vectors(self, backend: Backend, texts: Sequence[str]) -> Vectors:
        values = self._run(backend, texts, _finite)
        if len(set(map(len, values))) == 1:
            vectors = np.frombuffer(bytearray().join(values), "<f4").reshape(len(texts), -1)
            if vectors.size and np.isfinite(vectors).all():
                return vectors
        raise ModelError(
            f"{self.name} gave vectors that are not finite or of uneven length. Try another model."
        )

    def _run(
        self, backend: Backend, texts: Sequence[str], usable: Callable[[bytes], bool]
    ) -> list[bytes]:
        # A local model would only repeat a bad answer, but a server may have been mended.
        stands = usable if self._server else lambda _: True
        start = JobProgress(self.name, bool(self._server), 0, 0, 0, 0, 0, None)
        local = nullcontext(self._oversight.workers or Inline())
        with closing(Threads(self._settings.concurrency)) if self._server else local as workers:
            return run_job(
                backend, texts, start, self._oversight.progress, workers, self.budget, stands
            )


def _finite(value: bytes) -> bool:
    return bool(value) and bool(np.isfinite(np.frombuffer(value, "<f4")).all())


def _parsed(form: type[Reply], value: bytes) -> Reply | None:
    try:
        return form.model_validate_json(value)
    except ValidationError:
        return None
