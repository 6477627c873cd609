"""Prompt states against a plain transformers loop, and the speed of the semantic detector."""

import argparse
import os
import tempfile

import numpy as np
import torch
from side_by_side import race
from transformers import AutoModel, AutoTokenizer

import llmrec
from llmrec.defenses.detection.llm4dec import LLM4Dec
from llmrec.llm.model import LanguageModel
from llmrec.llm.oversight import Oversight
from llmrec.models.base import Context
from llmrec.training.resources import pinned


def prompt_states(data: llmrec.Dataset, given: argparse.Namespace) -> None:
    method, found = LLM4Dec(model=given.model), {}
    rows = method.histories(data).sample(given.prompts, seed=0).select("titles").to_dicts()
    prompts = method.prompts(rows, Context(0, lambda _: 0))
    tokenizer = AutoTokenizer.from_pretrained(given.model, padding_side="right")
    network = AutoModel.from_pretrained(given.model)

    def ours() -> None:
        with tempfile.TemporaryDirectory() as os.environ["LLMREC_CACHE"]:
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

    ours()
    runners = {"llmrec": ours, f"loop, {network.dtype}": plain}
    race(f"States of {len(prompts)} prompts, none cached", runners, given.repeats, warm=False)
    a, b = (torch.from_numpy(each - np.mean(found["plain"], axis=0)) for each in found.values())
    print(f"  least cosine, less the common mean: {torch.cosine_similarity(a, b).min():.5f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="synthetic")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--prompts", type=int, default=96)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    data = llmrec.load(given.data)
    semantic = {"llmrec.detect": lambda: llmrec.detect(data, "semantic", threads=given.threads)}
    race(f"semantic on {data.n_users:,} users, with titles cached", semantic, given.repeats)
    with pinned(given.threads):
        prompt_states(data, given)


if __name__ == "__main__":
    main()
