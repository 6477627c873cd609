"""From the name of a model to one that the agent library can call."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from pydantic_ai import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.function import FunctionModel

from llmrec.agent.local import LocalModel
from llmrec.agent.toolbox import Toolbox
from llmrec.errors import ModelError
from llmrec.llm.server import KEY, check_address

SENT = (
    "your questions, the names and paths of your data and results, and the tools' summaries: "
    "figures, the ids of suspects and targets, and their titles. No file is sent."
)


class Brain(NamedTuple):
    name: str
    model: Model
    #: What must be agreed to before anything leaves this machine.
    notice: str | None = None
    close: Callable[[], None] = lambda: None
    #: What to say while the first reply is awaited.
    warning: str = "Working"


def connect(name: str, server: str | None, toolbox: Toolbox) -> Brain:
    if server:
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        try:
            check_address(server)
        except ValueError as error:
            raise ModelError(f"Cannot use that server: {error}") from None
        key = os.environ.get(KEY, "").strip() or "none"
        model = OpenAIChatModel(name, provider=OpenAIProvider(server, key))
        here = urlsplit(server).hostname in ("localhost", "127.0.0.1", "::1")
        return Brain(name, model, None if here else _notice(server))
    if ":" in name and not Path(name).expanduser().is_dir():
        try:
            hosted = infer_model(name)
        except (UserError, ImportError, ValueError) as error:
            raise ModelError(f"Cannot use {name}: {error}") from None
        return Brain(name, hosted, _notice(urlsplit(hosted.base_url or "").hostname or name))
    local, slow = LocalModel(name, toolbox), f"Loading {name}, which is downloaded on first use"
    return Brain(name, FunctionModel(local.respond, model_name=name), None, local.close, slow)


def _notice(where: str) -> str:
    return f"This model is at {where}, and may cost money. It will be sent {SENT}"
