from typing import Any, get_args

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from llmrec.data import Dataset
from llmrec.defenses.base import Detector
from llmrec.defenses.detection.auto import explain
from llmrec.defenses.detection.auto.audiences import FEWEST, Audiences, sides
from llmrec.defenses.detection.auto.campaigns import Group, find_groups
from llmrec.defenses.detection.auto.crowds import aims, find_crowd
from llmrec.defenses.detection.auto.signals import suspicion
from llmrec.defenses.detection.auto.staging import Family
from llmrec.defenses.detection.auto.study import Study
from llmrec.errors import IncompatibleError
from llmrec.llm.model import LanguageModel, ModelSettings
from llmrec.llm.titles import item_titles
from llmrec.models.base import Context, Floats, Suspicion
from llmrec.registry.declaration import Several, register

#: A smaller log cannot show what is usual: accounts, and items with an audience to test.
FEWEST_USERS, FEWEST_ITEMS = 50, 10
#: A campaign's members score above this, and so above any account on its own.
FLAGGED = 10
#: What being in a group that narrowly passed for honest adds to a score.
NEAR = 2
#: The test for a crowd adds only this share to the chance of a false alarm.
CROWDS = 0.01


@register("auto", family="detection", fidelity="original", version=2)
class Auto(Detector):
    """Finds campaigns: items with more odd accounts in their audience than chance allows.

    Each account is ranked, among those of its length, by how much it resembles attacks that are
    staged on this log, how little its items go together, how close it is to one other account, and
    how one-sided and short-lived it is. Items are then tested against others of their size. From
    each that fails, a mixture model finds the accounts behind it and their other targets. Fans
    share items too, so a group must still be odd once its targets are taken away. A last test finds
    a crowd whose items were drawn at random, even if it shares no target.

    Only those accounts are flagged, so a clean log gives few flags or none, and so does a lone
    fake. The rest are ranked by their likeness to the staged fakes, and by the company they keep.
    """

    class Config(ModelSettings):
        use = "embedding"

        false_alarms: float = Field(
            0.01,
            gt=0,
            lt=1,
            description="Chance of any campaign in a log that fits the null model.",
        )
        families: Several[Family] = Field(get_args(Family), description="The attacks to stage.")
        model: str = Field(
            "words",
            min_length=1,
            description="Compare titles by their words, or with this embedding model, or auto.",
        )

    config: Config

    def score(self, data: Dataset, context: Context) -> Floats:
        return self.detect(data, context).scores

    def detect(self, data: Dataset, context: Context) -> Suspicion:
        _require_enough(data)
        rng, rated = context.rng("auto"), bool(np.ptp(data.matrix.data))
        families = [
            each for each in dict.fromkeys(self.config.families) if rated or each != "average"
        ]
        titles = self._titles(data, context) if "item-text" in data.offers else None
        study = Study(data, families, titles, rng)
        signals, traits = study.signals, study.traits

        tested = [Audiences(data, *side, signals, study.twins) for side in sides(data).items()]
        tests = max(1, sum(int((each.sizes >= FEWEST).sum()) * len(each.tests) for each in tested))
        items = {each.direction: each.evidence() - np.log(tests) for each in tested}
        allowed = self.allowed(data, context)
        free, bar = ~allowed, np.log(tests / self.config.false_alarms)
        strong = list(find_groups(tested, signals, data.lengths, free, bar))
        near = list(find_groups(tested, signals, data.lengths, free, bar - np.log(100)))
        found = study.still_odd(strong, self.config.false_alarms)
        near += [group for group in strong if group not in found]

        alone, resemblance = suspicion(data, traits, study.groups), signals.resemblance()
        scores = _scores(
            np.maximum(alone, np.where(resemblance > 0, 2.5 + resemblance, -np.inf)),
            found,
            near,
            bar,
        )
        reasons = explain.doubts(alone, resemblance, near)
        for group in found:
            reasons |= explain.reasons(data, group, signals.scores)
        used = ["who chose what", *["ratings"] * rated, *["times"] * ("times" in data.offers)]
        context.findings.chosen["auto.used"] = ", ".join(
            used + ["titles"] * ("item-text" in data.offers)
        )
        context.findings.simulated |= set(families)
        campaigns = [
            explain.campaign(data, group, tests)
            for group in sorted(found, key=lambda g: -g.evidence)
        ]
        alarms = self.config.false_alarms
        if crowd := find_crowd(data, (scores <= FLAGGED) & ~allowed, alarms * CROWDS):
            scores[crowd.members] = FLAGGED + np.log1p(crowd.distances)
            reasons |= explain.crowd_reasons(crowd)
            aimed = aims(crowd, {each.direction: each.side for each in tested}, alarms)
            campaigns.append(explain.crowd_campaign(crowd, *aimed))
        table = [alone, *signals.scores.values(), *(t[: data.n_users] for t in traits.values())]
        return Suspicion(scores, scores > FLAGGED, reasons, campaigns, items, table)

    def _titles(self, data: Dataset, context: Context) -> Any:
        """A vector of length 1 for each item with a title."""
        titles = item_titles(data)
        if self.config.model == "words":
            counts = HashingVectorizer(
                n_features=2**18, alternate_sign=False, norm=None, binary=True
            )
            return csr_array(
                TfidfTransformer().fit_transform(counts.transform(titles.fill_null("")))
            )
        model = LanguageModel(self.config, context.device, context.oversight)
        known = model.embed(titles.drop_nulls().to_list())
        vectors = np.zeros((data.n_items, known.shape[1]), np.float32)
        vectors[titles.is_not_null().to_numpy()] = normalize(known)
        return vectors


def _scores(alone: Floats, found: list[Group], near: list[Group], bar: float) -> Floats:
    """Members by how sure they and their campaign are; then the doubtful, and near misses."""
    alone = np.minimum(alone, FLAGGED - NEAR - 1)
    scores = alone.copy()
    for group in (*found, *near):
        own = alone[group.users]
        nearness = min(1, 1 + (group.evidence - bar) / np.log(100))
        value = own + nearness * (NEAR + np.maximum(0, 1 - own)) * np.sqrt(expit(group.odds))
        if group in found:
            sure = np.minimum(abs(group.odds), group.evidence - bar) + abs(group.odds) / 100
            value = np.where(group.odds > 0, FLAGGED + np.log1p(sure), value)
        scores[group.users] = np.maximum(scores[group.users], value)
    return scores


def _require_enough(data: Dataset) -> None:
    users, items = np.count_nonzero(data.lengths), int((data.popularity >= FEWEST).sum())
    if users < FEWEST_USERS or items < FEWEST_ITEMS:
        raise IncompatibleError(
            f"{data.name} is too small to judge: it has {users:,} accounts, and {items:,} items "
            f"with {FEWEST} or more of them. It takes at least {FEWEST_USERS} accounts and "
            f"{FEWEST_ITEMS} such items, and ten times that to judge well. Export a longer period."
        )
