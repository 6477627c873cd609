"""Hidden states and structured replies from a causal language model, through transformers."""

import copy
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from llmrec.errors import ModelError
from llmrec.llm.backend import Answers, Backend, packed
from llmrec.llm.source import Source, explained


@dataclass(frozen=True)
class States(Backend):
    """The last hidden layer, averaged over a text's tokens. Nothing is generated."""

    source: Source
    batch = 64, 2048

    @property
    def identity(self) -> list[object]:
        return ["states", *self.source.identity]

    def tokens(self, texts: Sequence[str]) -> list[int]:
        return count_tokens(self.source, texts)

    @torch.inference_mode()
    def answer(self, texts: Sequence[str], opening: str) -> Answers:
        """Padding comes last, where no token of a causal model can see it."""
        first, *rows = tokenizer_of(self.source)([opening, *texts])["input_ids"]
        check_length(self.source, max(map(len, rows)))
        shared = _shared(first, rows)
        total, past = _read_once(self.source, shared)
        ids, real = _padded([row[len(shared) :] for row in rows], self.source.device, "right")
        network = _network(self.source).base_model
        states = network(ids, cache=_copies(past, len(rows)), use_cache=bool(shared))[0]
        sums = total + (states.float() * real[..., None]).sum(1)
        means = sums / (len(shared) + real.sum(1, keepdim=True))
        return Answers(packed(means.cpu()), sum(map(len, rows)))


@dataclass(frozen=True)
class Replies(Backend):
    """A chat model's greedy reply, in which only tokens that fit a JSON schema can be chosen."""

    source: Source
    schema: str
    #: The most tokens of a reply.
    longest: int
    batch = 32, 16384

    @property
    def identity(self) -> list[object]:
        return ["reply", *self.source.identity, self.schema, self.longest]

    def tokens(self, texts: Sequence[str]) -> list[int]:
        chats = [self._chat(text) for text in texts]
        return [count + self.longest for count in count_tokens(self.source, chats)]

    @torch.inference_mode()
    def answer(self, texts: Sequence[str], opening: str) -> Answers:
        """Padding lies between the shared opening and each text's own tokens, and is masked."""
        source, chats = self.source, [self._chat(text) for text in (opening, *texts)]
        first, *rows = tokenizer_of(source)(chats, add_special_tokens=False)["input_ids"]
        check_length(source, max(map(len, rows)) + self.longest)
        shared = _shared(first, rows)
        past = _copies(_read_once(source, shared)[1], len(rows))
        ids, real = _padded([row[len(shared) :] for row in rows], source.device, "left")
        real = torch.cat([real.new_ones(len(rows), len(shared)), real], dim=1)
        replies, _ = decode(source, ids, real, past, self.schema, self.longest)
        values = [_vocabulary(source).decode_bytes(reply) for reply in replies]
        return Answers(values, sum(map(len, rows + replies)))

    def _chat(self, text: str) -> str:
        return chat_text(self.source, [{"role": "user", "content": text}])


def decode(
    source: Source, ids: Tensor, real: Tensor, past: Any, schema: str | None, longest: int
) -> tuple[list[list[int]], Any]:
    """Each row's greedy reply that fits any schema, and the keys and values so far.

    ``real`` masks the padding of ``past`` and of ``ids``. A lone row takes the tokens that the
    schema leaves no choice of in one step.
    """
    from llguidance import LLMatcher
    from llguidance.numpy import (
        allocate_token_bitmask,
        apply_token_bitmask_inplace,
        fill_next_token_bitmask,
    )

    network, vocabulary = _network(source), _vocabulary(source)
    spacing: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    grammar = (
        LLMatcher.grammar_from_json_schema(schema, spacing)
        if schema
        else LLMatcher.grammar_from_regex("(?s:.+)")
    )
    matchers = [LLMatcher(vocabulary, grammar) for _ in ids]
    allowed = allocate_token_bitmask(len(ids), vocabulary.vocab_size)
    replies: list[list[int]] = [[] for _ in ids]
    while max(map(len, replies)) < longest:
        places = (real.cumsum(1) - 1).clamp_min(0)[:, -ids.shape[1] :]
        step = network(ids, attention_mask=real, position_ids=places, cache=past, logits_to_keep=1)
        logits = step.logits[:, -1, : vocabulary.vocab_size].float().cpu().contiguous().numpy()
        for row, matcher in enumerate(matchers):
            fill_next_token_bitmask(matcher, allowed, row)
        apply_token_bitmask_inplace(logits, allowed)
        chosen, past = logits.argmax(1)[:, None].tolist(), step.cache
        for tokens, matcher, reply in zip(chosen, matchers, replies, strict=True):
            if not matcher.is_stopped() and matcher.consume_tokens(tokens):
                if len(matchers) == 1 and (forced := matcher.compute_ff_tokens()):
                    matcher.consume_tokens(forced)
                    tokens += forced
                reply += tokens
        if all(matcher.is_stopped() for matcher in matchers):
            break
        ids = torch.tensor(chosen, device=source.device)
        real = torch.cat([real, real.new_ones(ids.shape)], dim=1)
    return replies, past


def chat_text(source: Source, turns: list[dict[str, str]]) -> str:
    tokenizer = tokenizer_of(source)
    if not tokenizer.chat_template:
        raise ModelError(f"{source.name} is no chat model. Choose an instruction-tuned one.")
    text: str = tokenizer.apply_chat_template(
        turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    return text


def count_tokens(source: Source, texts: Sequence[str]) -> list[int]:
    parts = (list(texts[start : start + 4096]) for start in range(0, len(texts), 4096))
    return [
        len(ids) for part in parts for ids in tokenizer_of(source)(part, verbose=False)["input_ids"]
    ]


def _shared(opening: list[int], rows: list[list[int]]) -> tuple[int, ...]:
    """The opening's tokens that every row begins with. Each row keeps one of its own."""
    return tuple(os.path.commonprefix([opening, *(row[:-1] for row in rows)]))  # noqa: RUF071


@lru_cache(maxsize=4)
def _read_once(source: Source, ids: tuple[int, ...]) -> tuple[Tensor | int, Any]:
    """The sum of these tokens' states, and their keys and values."""
    if not ids:
        return 0, None
    read = _network(source).base_model(torch.tensor([ids], device=source.device), use_cache=True)
    return read[0].float().sum(1), read.cache


def _copies(past: Any, count: int) -> Any:
    if past := copy.deepcopy(past):
        past.batch_repeat_interleave(count)
    return past


def _padded(rows: list[list[int]], device: str, side: str) -> tuple[Tensor, Tensor]:
    """The rows at one length, and 1 for each token that is no padding."""
    tensors = [torch.tensor([[token, 1] for token in row], device=device) for row in rows]
    both = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_side=side)
    return both[..., 0], both[..., 1]


def check_length(source: Source, tokens: int, remedy: str = "Lower the method's `items`.") -> None:
    if tokens > (most := getattr(_network(source).config, "max_position_embeddings", tokens)):
        raise ModelError(
            f"A prompt needs {tokens:,} tokens, and {source.name} reads at most {most:,}. {remedy}"
        )


@lru_cache(maxsize=2)
def tokenizer_of(source: Source) -> Any:
    from transformers import AutoTokenizer

    with explained(source.name):
        return AutoTokenizer.from_pretrained(source.name, **source.safely)


@lru_cache(maxsize=1)
def _vocabulary(source: Source) -> Any:
    from llguidance.hf import from_tokenizer

    return from_tokenizer(tokenizer_of(source))


@lru_cache(maxsize=1)
def _network(source: Source) -> Any:
    from transformers import AutoModelForCausalLM

    with explained(source.name):
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            source.name, output_loading_info=True, **source.safely, **source.weights
        )
    network, report = loaded
    if report["missing_keys"] or not getattr(network.config, "is_decoder", True):
        raise ModelError(
            f"{source.name} is no causal language model. Choose one such as "
            "HuggingFaceTB/SmolLM2-135M-Instruct."
        )
    return network.to(source.device)
