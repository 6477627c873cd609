"""Prompt states against a plain transformers loop, and the speed of the semantic detector."""

import argparse
import os
import tempfile
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from speed.side_by_side import race
from transformers import AutoModel, AutoTokenizer

import llmrec
from llmrec.defenses.detection.llm4dec import LLM4Dec
from llmrec.llm.model import LanguageModel
from llmrec.llm.oversight import Oversight
from llmrec.models.base import Context
from llmrec.training.resources import pinned

MODEL, PROMPTS = "HuggingFaceTB/SmolLM2-135M-Instruct", 32


def prompt_states(data: llmrec.Dataset) -> None:
    method, found = LLM4Dec(model=MODEL), {}
    rows = method.histories(data).sample(PROMPTS, seed=0).select("titles").to_dicts()
    prompts = method.prompts(rows, Context(0, lambda _: 0))
    tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="right")
    network = AutoModel.from_pretrained(MODEL)

    def ours() -> None:
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, LLMREC_CACHE=cache):
            model = LanguageModel(method.config, oversight=Oversight(lambda _: None))
            found["ours"] = model.states(prompts)

    @torch.inference_mode()
    def plain() -> None:
        means = []
        for start in range(0, len(prompts), 16):
            batch = tokenizer(prompts[start : start + 16], padding=True, return_tensors="pt")
            real = batch["attention_mask"][..., None]
            means.append((network(**batch, use_cache=False)[0].float() * real).sum(1) / real.sum(1))
        found["plain"] = torch.cat(means).numpy()

    ours()  # loads the model
    runners = {"llmrec": ours, f"loop, {network.dtype}": plain}
    race(f"States of {len(prompts)} prompts from {data.name}, none cached", runners, 0)
    a, b = (torch.from_numpy(each - np.mean(found["plain"], axis=0)) for each in found.values())
    cosine = torch.cosine_similarity(a, b).min()
    assert cosine > 0.99, f"The states disagree: less their common mean, a cosine is {cosine}."


def run(given: argparse.Namespace) -> None:
    for data in map(llmrec.load, given.data or ["synthetic"]):
        if "item-text" in data.offers:
            semantic = partial(llmrec.detect, data, "semantic", threads=given.threads)
            race(f"semantic on {data.n_users:,} users, titles cached", {"llmrec": semantic}, 1)
            with pinned(given.threads):
                prompt_states(data)
