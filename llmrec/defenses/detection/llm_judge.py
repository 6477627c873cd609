from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from scipy.stats import rankdata

from llmrec.data import Dataset
from llmrec.defenses.base import Detector
from llmrec.defenses.detection.reading import NO_TITLE, Prompted
from llmrec.errors import MethodError
from llmrec.models.base import Context, Floats, Suspicion
from llmrec.registry.choice import choose
from llmrec.registry.declaration import register
from llmrec.registry.needs import check_needs

CONFIDENCE = {"low": 1, "medium": 2, "high": 3}
UNUSABLE = "the model's reply was not a valid verdict"


class Verdict(BaseModel):
    """The reason comes first, so that the model has written it before it decides."""

    model_config = ConfigDict(extra="forbid")

    reason: str = Field(json_schema_extra={"minLength": 20, "maxLength": 140})
    verdict: Literal["fake", "genuine"]
    confidence: Literal["low", "medium", "high"]


@register("llm-judge", family="detection", fidelity="original", needs={"item-text"})
class LLMJudge(Prompted, Detector):
    """A chat model reads each suspect's titles and evidence, and gives a verdict with a reason.

    A cheaper detector picks the suspects. The model is told how common each item is, and the
    suspect's rank. Its reply must fit a schema, which a local model cannot break; one that does not
    leaves the user unscored. Only a verdict of fake flags a user.

    A fake scores 1 to 3 by the model's confidence, a genuine user -1 to -3, and one who was not
    picked -4. Up to 0.5 is added for their rank by the cheaper detector. Models of under a billion
    parameters give verdicts that are well formed and little better than chance.
    """

    unscored = NO_TITLE

    class Config(Prompted.Config):
        use = "reply"
        template = "judge"

        screen: str = Field("semantic", description="The detector that picks suspects, or none.")
        top: int = Field(200, ge=1, description="Suspects to judge. Without a screen, all are.")
        longest: int = Field(200, ge=1, description="The most tokens of a reply.")

    config: Config

    def score(self, data: Dataset, context: Context) -> Floats:
        table, ranks = self.histories(data), self._ranks(data, context)
        users = table["user"].to_numpy()
        scores = np.full(data.n_users, np.nan)
        if ranks is not None:
            scores[users] = ranks[users] / 2 - 4
            picked = np.argsort(-ranks[users], kind="stable")[: self.config.top]
            table = table[picked[~np.isnan(ranks[users[picked]])]]
        shares = 100 * data.popularity / np.count_nonzero(data.lengths)
        rows = [
            {
                "titles": titles,
                "shares": [f"{shares[item]:.2g}" for item in items],
                "omitted": omitted,
                "rank": None if ranks is None else int(100 * ranks[user]),
            }
            for user, items, omitted, titles in table.iter_rows()
        ]
        model = self.language_model(data, context)
        replies = model.replies(self.prompts(rows, context), Verdict, self.config.longest)
        self.reasons = {
            int(user): "the screen could not score them" for user in users[np.isnan(scores[users])]
        }
        for user, reply in zip(table["user"], replies, strict=True):
            scores[user], self.reasons[user] = np.nan, UNUSABLE
            if reply:
                sign = 1 if reply.verdict == "fake" else -1
                scores[user] = sign * CONFIDENCE[reply.confidence] + (
                    0 if ranks is None else ranks[user] / 2
                )
                self.reasons[user] = f"judged {reply.verdict}: {reply.reason[:500]}"
        self.note(context, judged=len(replies), unusable=replies.count(None))
        return scores

    def detect(self, data: Dataset, context: Context) -> Suspicion:
        found = super().detect(data, context)
        return replace(found, reasons={**found.reasons, **self.reasons})

    def _ranks(self, data: Dataset, context: Context) -> Floats | None:
        """For each user, the share of users whom the screen suspects less."""
        if not (parts := choose(self.config.screen, "defense").parts):
            return None
        screen = parts[0].create()
        if len(parts) > 1 or not isinstance(screen, Detector) or isinstance(screen, LLMJudge):
            raise MethodError(
                "llm-judge: screen must be one other detector, such as semantic, or none."
            )
        check_needs(data, parts)
        scores = screen.detect(data, context).scores
        ranks: Floats = (rankdata(scores, "min", nan_policy="omit") - 1) / np.isfinite(scores).sum()
        return ranks
