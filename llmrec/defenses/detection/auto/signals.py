"""Ways in which an account can be odd, each as its rank among accounts of like length."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtri
from sklearn.ensemble import HistGradientBoostingClassifier

from llmrec.data import Dataset
from llmrec.defenses.detection.auto.staging import CAMPAIGNS, FAKES, Staged
from llmrec.defenses.detection.auto.traits import Traits, without_item
from llmrec.models.base import Floats, Indices

#: What each signal finds, said of an account.
WORDS = {
    "random": "items and ratings look drawn at random",
    "average": "items look drawn at random, and rated as the crowd does",
    "bandwagon": "items look like best-sellers padded with random picks",
    "aop": "items look drawn at random from the popular ones",
    "clone": "history is a near copy of one other account's",
    "incoherent": "items rarely go together in other accounts",
    "twin": "history is much closer to one account's than to any other's",
    "best-sellers": "items are nearly all best-sellers",
    "obscure": "items are ones that few others have",
    "one-sided": "ratings are nearly all at one end of the scale",
    "short-lived": "events fall within an unusually short time",
}
#: Traits that a staged profile lacks only because its campaign is not in the log.
COMPANY = ("bundled", "lockstep")
TWINS: tuple[str, ...] = (
    "twin",
    "twin's lead",
    "shared with twin",
    "unshared",
    "twin's length",
    "crowd",
)
TWINS += ("echo", "echo's lead")
#: Signals that tell of an item only if the twin lacks it.
COPIES = ("clone", "twin")
#: Signals that one best-seller can raise in all who have it.
HITS = ("bandwagon", "aop", "best-sellers")
#: Accounts are ranked among at least this many, and a classifier learns from at most so many.
STRATUM, EXAMPLES = 150, 5000
#: Shallow, so that they cannot learn a real campaign by heart as genuine.
TREES = {"learning_rate": 0.2, "max_iter": 50, "max_depth": 3, "min_samples_leaf": 40}
TREES |= {"l2_regularization": 5, "max_bins": 63, "early_stopping": False, "random_state": 0}


def strata(lengths: Indices) -> Indices:
    """Groups of like length. Accounts of one length are never parted."""
    values, copies, counts = np.unique(lengths, return_inverse=True, return_counts=True)
    groups, group, size, first = np.zeros(len(values), np.int64), 0, 0, 0
    for place, (value, count, left) in enumerate(
        zip(values, counts, counts[::-1].cumsum()[::-1], strict=True)
    ):
        if size >= STRATUM and value > 1.1 * first and left >= STRATUM:
            group, size, first = group + 1, 0, value
        groups[place], size = group, size + count
    return groups[copies]


def normal_scores(values: Floats, groups: Indices) -> Floats:
    """Each value's rank within its group, as a standard normal number. NaN gives 0."""
    value = pl.col("value").cast(pl.Float64).fill_nan(None).round(5)
    shares = ((value.rank() - 0.5) / value.count()).over("group").fill_null(0.5)
    return np.asarray(
        ndtri(pl.DataFrame({"value": values, "group": groups}).select(shares).to_series())
    )


class Signals:
    """A classifier for each staged family, and signals that need no staging."""

    def __init__(
        self,
        data: Dataset,
        traits: Traits,
        staged: Staged,
        groups: Indices,
        rng: np.random.Generator,
    ) -> None:
        self._data, self._traits, self._groups, real = data, traits, groups, data.n_users
        self._classifiers: dict[str, tuple[list[str], list[HistGradientBoostingClassifier]]] = {}
        #: Each half of the accounts is scored by trees that learned from the other half.
        self._halves, everyone = rng.permutation(real) % 2, np.arange(real)
        genuine = rng.permutation(np.flatnonzero(data.lengths))[: 2 * EXAMPLES]
        self._genuine = len(genuine)
        for family in dict.fromkeys(staged.families.tolist()):
            fakes = real + np.flatnonzero(staged.families == family)
            own = [n for n in traits if (n in TWINS) == (family == "clone") and n not in COMPANY]
            names = [
                n for n in dict.fromkeys(["length", *own]) if not np.isnan(traits[n][fakes]).all()
            ]
            self._classifiers[family] = names, []
            for half in (1, 0):
                rows = np.append(genuine[self._halves[genuine] == half], fakes[half::2])
                trees = HistGradientBoostingClassifier(**TREES)
                trees.fit(np.column_stack([traits[n][rows] for n in names]), rows >= real)
                self._classifiers[family][1].append(trees)
        theirs = {name: values[:real] for name, values in traits.items()}
        raw = {
            name: self._classify(name, theirs, everyone)
            for name in (*self._classifiers, "best-sellers")
        }
        raw |= {
            "incoherent": -traits["mean lift"],
            "twin": traits["twin's lead"] + traits.get("echo's lead", 0),
        }
        # A niche's items are rare too, but they go together.
        niche = normal_scores(theirs["mean lift"], groups) > 1
        raw["obscure"] = np.where(niche, np.nan, -theirs["popularity"])
        if "rating" in traits:
            raw["one-sided"] = abs(traits["rating"] - 0.5)
        if "times" in data.offers:
            spans = data.events.group_by("user").agg(span=pl.max("time") - pl.min("time"))
            raw["short-lived"] = np.full(real, np.nan)
            raw["short-lived"][spans["user"]] = -spans["span"].to_numpy()
        # In a close community everyone has a near copy, and none that stands out.
        if "clone" in raw:
            raw["clone"] = np.minimum(*(normal_scores(raw[name][:real], groups) for name in COPIES))
        self._raw = {name: values[:real] for name, values in raw.items()}
        #: Standard normal among accounts of like length.
        self.scores = {name: normal_scores(values, groups) for name, values in self._raw.items()}

    def _classify(self, family: str, traits: Traits, users: Indices) -> Floats:
        if family == "best-sellers":
            return traits["popularity"]
        names, models = self._classifiers[family]
        table, logits = np.column_stack([traits[name] for name in names]), np.zeros(len(users))
        for half, trees in enumerate(models):
            if (own := self._halves[users] == half).any():
                logits[own] = trees.decision_function(table[own])
        return logits

    def resemblance(self) -> Floats:
        """Above 0 for an account whose traits are forty times as common among staged fakes."""
        logits = [self._raw[name] for name in self._classifiers if name not in COPIES]
        highest = np.max([np.full(self._data.n_users, -np.inf), *logits], axis=0)
        return np.asarray(highest - np.log(40 * CAMPAIGNS * FAKES / self._genuine))

    def odd_without(self, name: str, share: float, users: Indices, item: int) -> int:
        """How many of the item's accounts are odd for more than having that item."""
        odd = self.scores[name] > -ndtri(share)
        if name in HITS:
            bars = np.full(self._groups.max() + 1, np.inf)
            np.minimum.at(bars, self._groups[odd], self._raw[name][odd])
            rest = self._classify(name, without_item(self._data, self._traits, users, item), users)
            odd[users] = rest >= bars[self._groups[users]]
        return int((odd[users] & (self._data.lengths[users] > 1)).sum())


def company(data: Dataset, values: NDArray[Any]) -> Floats:
    """For each account, the mean over its items of the other holders' mean, shrunk to 0."""
    seen = data.seen.astype(np.float32)
    weights = 1 / np.maximum(data.popularity, 1)
    return np.asarray(
        (seen @ (seen.T @ values * weights) - values * (seen @ weights))
        / np.maximum(data.lengths, 1)
    )


def suspicion(data: Dataset, traits: Traits, groups: Indices) -> Floats:
    """Paid reviewers have real tastes, but keep meeting on the same items and rate them alike.

    That is weak evidence about one account, so it is spread over the user-item graph.
    """
    parts = [(2, traits["mean lift"]), (1, traits["lockstep"])]
    if "rating" in traits:
        parts += [(2, abs(traits["rating"] - 0.5)), (1, -traits["rating spread"])]
    near = np.sum(
        [weight * normal_scores(each[: data.n_users], groups) for weight, each in parts], 0
    )
    total = near
    for weight in (3, 9, 9):
        total = total + weight * (near := company(data, near))
    return normal_scores(total, groups)
