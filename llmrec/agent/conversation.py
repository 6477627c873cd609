"""The agent: it calls tools until it can answer, within its caps."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import pydantic_ai
from pydantic_ai import Agent, ModelMessage, ModelRetry, RunContext, Tool, UsageLimits
from pydantic_ai.exceptions import AgentRunError, ToolFailed, UsageLimitExceeded

from llmrec.agent import figures, wording
from llmrec.agent.digests import Digest
from llmrec.agent.models import Brain
from llmrec.agent.record import Answer, Record, Step
from llmrec.agent.start import Caps
from llmrec.agent.toolbox import Approver, Toolbox
from llmrec.errors import LlmrecError, RefusedError
from llmrec.lab.events import Status
from llmrec.llm.server import censored

# Its banner also looks for new versions on the network.
pydantic_ai.BANNER_ENABLED = False
#: The most tokens of one reply, and the most tables under an answer.
REPLY, TABLES = 4000, 3


class Conversation:
    def __init__(
        self,
        brain: Brain,
        toolbox: Toolbox,
        show: Callable[[Step], object],
        approve: Approver,
        caps: Caps | None = None,
    ) -> None:
        self.record = Record(toolbox.sandbox.out, brain.name)
        self._brain, self._toolbox, self._show = brain, toolbox, show
        self._approve, self._caps, self._notice = approve, caps or Caps(), brain.notice
        self._history: list[ModelMessage] = []
        self._numbers: set[figures.Known] = set()
        self._calls: list[tuple[str, dict[str, Any], Digest]] = []
        self._tried: list[tuple[str, dict[str, Any]]] = []
        self._clock: asyncio.Timeout

    def close(self) -> None:
        self._toolbox.close()
        self._brain.close()

    async def ask(self, question: str) -> Answer:
        if self._notice and not await self._approve(self._notice):
            raise RefusedError("Nothing was sent. Choose a local model, or agree with --yes.")
        self._notice, self._calls, self._tried, caps = None, [], [], self._caps
        await self._toolbox.open()
        self.record.step(Step("question", question))
        if not self._history:
            self._show(Step("progress", self._brain.warning))
        limits = UsageLimits(
            request_limit=caps.steps, tool_calls_limit=caps.steps, total_tokens_limit=caps.tokens
        )
        try:
            async with asyncio.timeout(60 * caps.minutes) as self._clock:
                run = await self._agent().run(
                    question, message_history=self._history, usage_limits=limits
                )
        except TimeoutError:
            return self._answer(f"Stopped at the cap of {caps.minutes:g} minutes.")
        except UsageLimitExceeded as error:
            cap = f"{caps.tokens:,} tokens" if "tokens" in str(error) else f"{caps.steps} steps"
            return self._answer(f"Stopped at the cap of {cap}.")
        except AgentRunError as error:
            return self._answer(f"{self._brain.name} failed: {censored(str(error))[:400]}")
        self._history, text = run.all_messages(), censored(run.output)
        doubtful = figures.unverified(text, self._numbers)
        struck = [text[each.start : each.end] for each in doubtful]
        return self._answer(figures.struck(text, doubtful), struck)

    def _answer(self, text: str, unverified: list[str] | None = None) -> Answer:
        """Without a list of unverified figures, the text is ours and the model gave no answer."""
        self.record.step(Step("error" if unverified is None else "answer", text))
        tables = [digest.table for _, _, digest in self._calls if digest.table][-TABLES:]
        calls = [(name, given, digest.facts) for name, given, digest in self._calls]
        return Answer(text, tables, calls, unverified or (), unverified is not None)

    def _agent(self) -> Agent[Any, str]:
        tools = []
        for name, schema in wording.schemas(self._toolbox).items():
            about = schema.pop("description")
            call = partial(self._call, name)
            tools.append(Tool.from_schema(call, name, about, schema, sequential=True, strict=False))
        agent = Agent(
            self._brain.model,
            instructions=wording.instructions(self._toolbox),
            tools=tools,
            retries=self._caps.steps,
            model_settings={"max_tokens": min(REPLY, self._caps.tokens)},
        )
        agent.output_validator(self._verify)
        return agent

    async def _verify(self, context: RunContext[Any], text: str) -> str:
        """The model gets one chance to mend its figures."""
        doubtful = figures.unverified(text, self._numbers)
        if doubtful and not context.retry and context.usage.requests < self._caps.steps:
            self._tell(Step("error", "The draft has a figure that no tool gave. Asking again."))
            listed = ", ".join(text[each.start : each.end] for each in doubtful)
            raise ModelRetry(
                f"No tool gave these figures: {listed}. Use only those of the results."
            )
        return text

    async def _call(self, name: str, /, **given: Any) -> str:
        self._tell(Step("call", f"{name} {wording.spelt(given)}"))
        repeated = self._tried[-1:] == [(name, given)] and name != "job_status"
        self._tried.append((name, given))
        try:
            if repeated:
                raise RefusedError("That call was just made. Use its result, or make another.")
            digest = await self._toolbox.call(name, given, self._asking, self._progress)
        except LlmrecError as error:
            self._tell(Step("error", str(error)))
            raise ToolFailed(wording.spelt(wording.compact(str(error)))) from None
        digest = digest._replace(facts=wording.compact(digest.facts))
        self._calls.append((name, given, digest))
        self._numbers.update(figures.numbers(digest.facts))
        self.record.command(digest.command)
        self._tell(Step("result", text := wording.spelt(digest.facts)))
        return text

    async def _asking(self, question: str) -> bool:
        now = asyncio.get_running_loop().time
        left = (self._clock.when() or now()) - now()
        self._clock.reschedule(None)
        try:
            return await self._approve(question)
        finally:
            with suppress(RuntimeError):  # the question was cancelled meanwhile
                self._clock.reschedule(now() + left)

    async def _progress(self, status: Status) -> None:
        self._show(Step("progress", str(status)))

    def _tell(self, step: Step) -> None:
        self.record.step(step)
        self._show(step)
