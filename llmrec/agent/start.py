"""Begin a conversation, or say what is missing. Importing this needs no extra."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from llmrec.errors import MissingExtraError, ModelError

if TYPE_CHECKING:
    from llmrec.agent.conversation import Conversation
    from llmrec.agent.record import Step
    from llmrec.agent.toolbox import Approver, Toolbox

MODEL, SERVER = "LLMREC_AGENT_MODEL", "LLMREC_AGENT_SERVER"
NO_MODEL = f"""The agent needs a language model. Give one of these, or set ${MODEL}:
  --model HuggingFaceTB/SmolLM2-1.7B-Instruct   runs here; downloads 3.4 GB, and is weak
  --model NAME --server http://localhost:11434/v1   Ollama, llama.cpp or vLLM
  --model anthropic:NAME, or openai:NAME   hosted, with its key in the environment
Or give the tools to an assistant that you have, with `llmrec mcp`."""


class Caps(NamedTuple):
    """For each question. Time spent waiting for the user does not count."""

    steps: int = 12
    tokens: int = 200_000
    minutes: float = 30


def converse(
    model: str | None,
    server: str | None,
    toolbox: Toolbox,
    show: Callable[[Step], object],
    approve: Approver,
    caps: Caps | None = None,
) -> Conversation:
    """The environment's server goes only with the environment's model."""
    if not model:
        model, server = os.environ.get(MODEL), server or os.environ.get(SERVER)
    if not model:
        raise ModelError(NO_MODEL)
    if not find_spec("pydantic_ai"):
        raise MissingExtraError("The agent", "agent")
    from llmrec.agent.conversation import Conversation
    from llmrec.agent.models import connect

    return Conversation(connect(model, server, toolbox), toolbox, show, approve, caps)
