"""One job: answer many texts in batches, from the cache where it can."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from llmrec.errors import BudgetError, LlmrecError, ModelError
from llmrec.llm.backend import Answers, Backend
from llmrec.llm.cache import opened
from llmrec.llm.oversight import JobProgress
from llmrec.workers import ATTEMPTS, Lost, Running, Workers


@dataclass
class Budget:
    """The tokens that one use of a method may spend, over all its jobs."""

    most: int | None
    spent: int = 0

    def allows(self, tokens: int) -> bool:
        return self.most is None or self.spent + tokens <= self.most


class Batch(NamedTuple):
    texts: list[str]
    tokens: int


def batches(texts: Sequence[str], tokens: Sequence[int], backend: Backend) -> Iterator[Batch]:
    """Texts of like length together. The longest come first, so that one too long fails at once."""
    most_texts, most_tokens = backend.batch
    ranked, start = sorted(zip(tokens, texts, strict=True), reverse=True), 0
    while start < len(ranked):
        part = ranked[
            start : start + max(1, min(most_texts, most_tokens // max(1, ranked[start][0])))
        ]
        yield Batch([text for _, text in part], sum(count for count, _ in part))
        start += len(part)


def run_job(
    backend: Backend,
    texts: Sequence[str],
    state: JobProgress,
    tell: Callable[[JobProgress], None],
    workers: Workers,
    budget: Budget,
    stands: Callable[[bytes], bool],
) -> list[bytes]:
    """An answer for each text. Each batch is saved as it ends, so a rerun carries on from there.

    An answer in the cache is asked for again unless it ``stands``.
    """
    with opened(backend) as cache:
        cached = cache.get(distinct := dict.fromkeys(texts))
        known = {text: value for text, value in cached.items() if stands(value)}
        if missing := [text for text in distinct if text not in known]:
            queue = deque(batches(missing, backend.tokens(missing), backend))
            tokens, speed = sum(batch.tokens for batch in queue), cache.speed()
            state = replace(state, texts=len(missing), cached=len(known), tokens=tokens)
            state = replace(state, seconds_left=speed and tokens / speed)
            if not budget.allows(tokens):
                raise BudgetError(
                    f"{state} That is more than max_tokens={budget.most} allows. "
                    "Raise it, or examine fewer users."
                )
            tell(state)
            opening, first = os.path.commonprefix(list(distinct)), None  # noqa: RUF071
            for batch, answers in _answered(backend, queue, opening, workers, budget):
                done, now = state.tokens_done + batch.tokens, time.perf_counter()
                if first:  # the first batch also loads the model
                    speed = (done - first[0]) / (now - first[1])
                first = first or (done, now)
                cache.put(batch.texts, answers.values, speed)
                known.update(zip(batch.texts, answers.values, strict=True))
                state = replace(state, tokens_done=done, batches_done=state.batches_done + 1)
                tell(state := replace(state, seconds_left=speed and (tokens - done) / speed))
    return [known[text] for text in texts]


def _answered(
    backend: Backend, queue: deque[Batch], opening: str, workers: Workers, budget: Budget
) -> Iterator[tuple[Batch, Answers]]:
    """After a failure nothing new starts, and what is running is still collected."""
    running = Running[Batch](workers)
    failure: LlmrecError | None = None
    while running.tags or (queue and not failure):
        while queue and not failure and running.has_room:
            if budget.allows(queue[0].tokens + sum(batch.tokens for batch in running.tags)):
                batch = queue.popleft()
                running.start(batch, _answer, backend, batch.texts, opening)
            elif running.tags:
                break
            else:
                failure = BudgetError(
                    f"Stopped after {budget.spent:,} tokens, to stay within max_tokens="
                    f"{budget.most}. The answers so far are kept, so running again carries on."
                )
        for batch, result in running.ended():
            if isinstance(result, Lost):
                failure = ModelError(
                    f"A batch failed on its worker {ATTEMPTS} times: {result.error!r}."
                )
            elif isinstance(result, LlmrecError):
                failure = result
            else:
                budget.spent += result.tokens
                yield batch, result
    if failure:
        raise failure


def _answer(backend: Backend, texts: list[str], opening: str) -> Answers | LlmrecError:
    """A mistake is a result, since another worker would only repeat it."""
    try:
        return backend.answer(texts, opening)
    except LlmrecError as error:
        return error
