import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from llmrec.errors import ModelError
from llmrec.llm.model import LanguageModel, ModelSettings
from llmrec.llm.prompts import Prompt, quoted
from llmrec.registry.declaration import Several, register
from llmrec.threats.brief import Brief, Profile
from llmrec.threats.injection import Injection

#: Items that a prompt offers, and that a reply may pick.
OFFERED, PICKED = 20, 5


class Pick(BaseModel):
    model_config = ConfigDict(extra="forbid")

    number: int = Field(json_schema_extra={"minimum": 1, "maximum": OFFERED})
    stars: int = Field(ge=1, le=5)


class Picks(BaseModel):
    model_config = ConfigDict(extra="forbid")

    picks: list[Pick] = Field(json_schema_extra={"minItems": PICKED, "maxItems": PICKED})


@register(
    "llm-profile", family="llm", fidelity="reconstructed", paper="gu2025llm", needs={"item-text"}
)
class LLMProfile(Injection):
    """Fakes whose other items a chat model picks and rates, in the character of a persona.

    It knows the titles and nothing of any user. Each prompt offers a random page of the catalogue.
    A pick that is not on the page is rejected, and room that is left goes to random items. Replies
    are cached, so a rerun gives the same fakes. The paper also writes reviews.
    """

    sees = frozenset({"titles"})

    class Config(Injection.Config, ModelSettings):
        use = "reply"

        personas: Several[str] = Field(
            (), description="Whom the fakes play, in turn. Default: fans of a random item."
        )
        prompt: str | None = Field(None, description="A Jinja template to use in place of ours.")

    config: Config

    @classmethod
    def files(cls, config: Config) -> dict[str, str]:
        return {"prompt": Prompt("persona", config.prompt).hash}

    def craft(self, brief: Brief) -> list[Profile]:
        titles, rng, personas = quoted(brief.titles, 60), brief.rng, self.config.personas
        known = np.setdiff1d(titles.is_not_null().arg_true().to_numpy(), brief.targets)
        prompt, pages, texts = Prompt("persona", self.config.prompt), [], []
        for fake, places in enumerate(brief.places if len(known) else ()):
            persona = f"a fan of things like {titles[int(rng.choice(known))]}"
            persona = personas[fake % len(personas)] if personas else persona
            for _ in range(-(-places // PICKED)):
                pages.append(
                    (fake, page := rng.choice(known, min(OFFERED, len(known)), replace=False))
                )
                texts.append(
                    prompt.render(persona=persona, titles=titles[page].to_list(), count=PICKED)
                )
        model = LanguageModel(self.config)
        replies = model.replies(texts, Picks, 30 * PICKED)
        chosen: list[dict[int, int]] = [{} for _ in brief.lengths]
        for (fake, page), reply in zip(pages, replies, strict=True):
            picks = (
                each for each in (reply.picks if reply else ()) if 1 <= each.number <= len(page)
            )
            chosen[fake] |= {page[each.number - 1]: each.stars for each in picks}
        if texts and not any(chosen):
            raise ModelError(
                f"{model.name} picked no item in {len(texts):,} replies. Try another model."
            )
        return [
            brief.profile(
                fake,
                np.array([*own], np.int64),
                np.interp([*own.values()], (1, 5), brief.scale[[0, -1]]),
            )
            for fake, own in enumerate(chosen)
        ]
