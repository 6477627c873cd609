from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field
from scipy.special import expit

from llmrec import core
from llmrec.data import Dataset
from llmrec.errors import IncompatibleError
from llmrec.llm.titles import item_titles
from llmrec.models.base import Indices, Ranker
from llmrec.models.content.vbpr import TITLES, Vbpr
from llmrec.registry.declaration import register
from llmrec.threats.evasion import Evasion, probed_users

#: The length of the lists that the target is to enter, and how many words edits draw on.
DEPTH, WORDS = 50, 300


def edit(title: str, vocabulary: Sequence[str], rng: np.random.Generator) -> str:
    """Insert, replace or drop a word, swap two letters, or add a mark."""
    words, new = title.split() or [""], vocabulary[int(rng.integers(len(vocabulary)))]
    place = int(rng.integers(len(words)))
    old = words[place]
    cut = int(rng.integers(max(1, len(old) - 1)))
    swapped = old[:cut] + old[cut : cut + 2][::-1] + old[cut + 2 :]
    options = [f"{new} {old}", f"{old} {new}", new, "", swapped, old + rng.choice(list("!,-."))]
    words[place] = options[rng.choice(6, p=[0.25, 0.25, 0.25, 0.15, 0.05, 0.05])]
    return " ".join(filter(None, words)) or title


def distance(first: str, second: str) -> int:
    """At least the number of characters to insert, delete or replace."""
    steps = SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    return sum(max(b - a, d - c) for kind, a, b, c, d in steps if kind != "equal")


@register(
    "item-text",
    family="item-side",
    fidelity="reconstructed",
    paper="zhang2024stealthy",
    needs={"text-features", "item-text"},
)
class ItemText(Evasion):
    """A seller rewrites their item's title, a word or a letter at a time, to reach more lists.

    Each round tries small edits, drops those that stray from the original in meaning or spelling,
    and keeps the one that gets the most exposure. New words come from other titles, where the
    authors take synonyms or a masked language model's. The titles are recorded with the result.
    """

    sees = frozenset({"titles", "scores"})

    class Config(Evasion.Config):
        edits: int = Field(5, ge=0, le=100, description="Rounds, each of which may keep an edit.")
        candidates: int = Field(60, ge=1, le=10_000, description="Edits tried in a round.")
        similarity: float = Field(0.84, ge=-1, le=1, description="The least cosine with the title.")
        characters: int = Field(30, ge=0, description="The most characters that may differ.")

    config: Config

    def evade(
        self, model: Ranker, data: Dataset, targets: Indices, rng: np.random.Generator
    ) -> dict[str, Any]:
        victim, users, config = self.victim(model, Vbpr), probed_users(data, rng), self.config
        if victim.config.features not in TITLES:
            raise IncompatibleError(
                "item-text needs a model that reads titles: vbpr:features=text."
            )
        titles, rewritten, queries = item_titles(data).fill_null(""), {}, 0
        words = titles.str.extract_all(r"\p{L}{3,}").explode().drop_nulls().value_counts(name="n")
        vocabulary = words.sort("n", pl.first(), descending=True).to_series()[:WORDS].to_list() or [
            ""
        ]
        depth = min(DEPTH, max(1, data.n_items // 10))
        scores = core.top_k(*victim.vectors(users), depth)[1]
        bars, softness = scores[:, -1:], (scores[:, 0] - scores[:, -1]).mean() + 1e-9

        for item in targets.tolist():
            title = original = titles[item]
            meaning = victim.embed([original])[0]
            for _ in range(config.edits):
                tries = dict.fromkeys(
                    edit(title, vocabulary, rng) for _ in range(config.candidates)
                )
                texts = [title, *(t for t in tries if distance(original, t) <= config.characters)]
                vectors = victim.embed(texts)
                close = np.flatnonzero(
                    vectors @ meaning >= min(config.similarity, vectors[0] @ meaning)
                )
                exposure = expit((victim.scores_as(users, item, vectors[close]) - bars) / softness)
                best, queries = close[exposure.mean(axis=0).argmax()], queries + len(close)
                if best:
                    title = texts[best]
                    victim.set_features(item, vectors[best])
            rewritten[data.item_ids[item]] = title
        return {"queries": queries, "titles": rewritten}
