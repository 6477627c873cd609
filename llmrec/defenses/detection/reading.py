"""What the defences that read item text have in common."""

from typing import Any, ClassVar

import numpy as np
import polars as pl
from pydantic import Field

from llmrec.data import Dataset
from llmrec.defenses.base import Defense
from llmrec.llm.model import LanguageModel, ModelSettings, Vectors
from llmrec.llm.prompts import Prompt, quoted
from llmrec.llm.titles import item_titles, titled_histories
from llmrec.models.base import Context, Indices

NO_TITLE = "none of the user's items has a title"


class Reader(Defense):
    """A defence with a language model. The findings record which, and how many titles it had."""

    config: ModelSettings

    def language_model(self, data: Dataset, context: Context) -> LanguageModel:
        model = LanguageModel(self.config, context.device, context.oversight)
        titled = item_titles(data).is_not_null().to_numpy()[data.events["item"].to_numpy()]
        self.note(context, model=model.name, titled_events=float(titled.mean()))
        return model

    def note(self, context: Context, **facts: Any) -> None:
        context.findings.chosen |= {f"{self.about.name}.{key}": v for key, v in facts.items()}


class Prompted(Reader):
    """One that puts each user's titles into a prompt. No user id is ever in it."""

    class Config(ModelSettings):
        use = "states"
        #: The shipped template.
        template: ClassVar[str] = "profile"

        prompt: str | None = Field(None, description="A Jinja template to use in place of ours.")
        domain: str = Field("products and media", description="What the items are, for the prompt.")
        items: int = Field(20, ge=1, le=1000, description="The most items in a prompt, the latest.")
        characters: int = Field(60, ge=1, le=2000, description="The most characters of a title.")

    config: Config

    @classmethod
    def files(cls, config: Config) -> dict[str, str]:
        return {"prompt": Prompt(config.template, config.prompt).hash}

    def histories(self, data: Dataset) -> pl.DataFrame:
        """``titled_histories``, with the quoted ``titles`` of each."""
        titles = quoted(item_titles(data), self.config.characters)
        table = titled_histories(data, titles.is_not_null().to_numpy(), self.config.items)
        known = titles.to_list()
        listed = [[known[item] for item in items] for items in table["items"].to_list()]
        return table.with_columns(titles=pl.Series(listed, dtype=pl.List(pl.String)))

    def prompts(self, rows: list[dict[str, Any]], context: Context) -> list[str]:
        prompt = Prompt(self.config.template, self.config.prompt)
        self.note(context, prompt=prompt.hash)
        return [prompt.render(domain=self.config.domain, **row) for row in rows]

    def profile_states(
        self, data: Dataset, model: LanguageModel, context: Context
    ) -> tuple[Indices, Vectors]:
        """The users who have a titled item, and the standardised state of each one's prompt."""
        table = self.histories(data)
        states = model.states(self.prompts(table.select("titles").to_dicts(), context))
        return table["user"].to_numpy().astype(np.int64), standardised(states)


def standardised(vectors: Vectors) -> Vectors:
    """Hidden states share a large common part, beside which their differences are small."""
    scaled: Vectors = (vectors - vectors.mean(axis=0)) / np.maximum(vectors.std(axis=0), 1e-4)
    return scaled
