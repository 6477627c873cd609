import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier

from llmrec.data import Dataset
from llmrec.defenses.base import Detector
from llmrec.defenses.detection.fraudsters import line_up, require_both
from llmrec.defenses.detection.reading import Reader
from llmrec.llm.model import ModelSettings, Vectors
from llmrec.llm.titles import item_titles, titled_histories
from llmrec.models.base import Context, Floats, Indices
from llmrec.registry.declaration import register

#: About how many item vectors are gathered at a time.
BLOCK = 4096
#: The most real users that the classifier learns from.
EXAMPLES = 30_000
#: An item with this many other users has half of their mean odds.
SHRINK = 10

Mask = NDArray[np.bool_]


def coherence(vectors: Vectors, histories: pl.Series) -> Floats:
    """For each history of two or more items, its length and how alike its items' vectors are.

    The likenesses are the mean cosine of all pairs; and the least, median, mean and greatest of
    each item's cosine with its nearest other.
    """
    lengths = histories.list.len().to_numpy()
    features = np.empty((len(lengths), 6), np.float32)
    for length in np.unique(lengths).tolist():
        rows = np.flatnonzero(lengths == length)
        table, own = histories.gather(rows).list.to_array(length).to_numpy(), np.arange(length)
        for part in np.array_split(np.arange(len(rows)), len(rows) * length // BLOCK + 1):
            gathered = vectors[table[part]]
            cosines = gathered @ gathered.mT
            cosines[:, own, own] = 0
            overall = cosines.sum(axis=(1, 2)) / (length * (length - 1))
            cosines[:, own, own] = -1
            nearest = np.sort(cosines.max(axis=2), axis=1)
            summary = nearest[:, 0], nearest[:, length // 2], nearest.mean(axis=1), nearest[:, -1]
            features[rows[part]] = np.column_stack([np.full(len(part), length), overall, *summary])
    return features


def worst_company(histories: pl.Series, odds: Floats, campaigns: Indices) -> Floats:
    """For each history, the highest mean odds among the other users of any of its items.

    A known fraudster's company is the real users and its own campaign. A real user's is the real
    users alone. Means are shrunk towards that of all real users.
    """
    table = pl.DataFrame(
        {"item": histories, "odds": odds - odds[campaigns < 0].mean(), "campaign": campaigns}
    )
    table = table.with_row_index("user").explode("item")
    real, own = pl.col("campaign") < 0, pl.col("odds")

    def others(value: pl.Expr) -> pl.Expr:
        staged = (value * ~real).sum().over("item", "campaign")
        return (value * real).sum().over("item") + staged - value

    means = table.with_columns(mean=others(own) / (others(own.is_not_null().cast(float)) + SHRINK))
    return means.group_by("user", maintain_order=True).agg(pl.max("mean"))["mean"].to_numpy()


def log_odds(features: Floats, signs: list[int], known: Mask, taught: Mask) -> Floats:
    """Boosted trees' log odds of a fake, from even odds. ``signs`` say how features may move it."""
    trees = HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=40,
        max_depth=4,
        l2_regularization=5,
        early_stopping=False,
        monotonic_cst=signs,
        random_state=0,
    ).fit(features[taught], known[taught])
    odds: Floats = trees.decision_function(features) - logit(known[taught].mean())
    return odds


@register("semantic", family="detection", fidelity="original", needs={"item-text"})
class SemanticCoherence(Reader, Detector):
    """Finds users whose items have less in common, by their titles, than a real taste would give.

    Each title is embedded once. Boosted trees on a history's length and the likeness of its items
    learn to tell the users from known fraudsters, which the defence makes up. They never see which
    items those are, so they cannot learn that a campaign's targets are genuine. A short history
    says little alone, so a second stage adds how incoherent the other users of its items are: those
    of a pushed item nearly all are. A score is the log odds of a fake, if they are as common as
    `prior`.

    A user with fewer than two titled items is unscored. Titles that say little about taste, as
    those of films do, give weak scores.
    """

    unscored = "fewer than two of the user's items have a title"

    class Config(ModelSettings):
        use = "embedding"

        items: int = Field(50, ge=2, le=1000, description="The most items compared, the latest.")
        company: bool = Field(True, description="Also weigh the others who chose the same items.")
        prior: float = Field(
            0.05, gt=0, lt=1, description="Share of fakes to expect. Higher values flag more users."
        )

    config: Config

    def score(self, data: Dataset, context: Context) -> Floats:
        titles, lineup = item_titles(data), line_up(data, context, 0.25)
        titled = titles.is_not_null().to_numpy()
        embedded = self.language_model(data, context).embed(titles.drop_nulls().to_list())
        vectors = np.zeros((data.n_items, embedded.shape[1]), np.float32)
        vectors[titled] = embedded - embedded.mean(axis=0)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)

        table = titled_histories(lineup.everyone, titled, self.config.items)
        table = table.filter(pl.col("items").list.len() > 1)
        users, scores = table["user"].to_numpy(), np.full(len(lineup.known), np.nan)
        known = lineup.known[users]
        require_both(known, data)
        taught = known | (context.rng("semantic").random(len(known)) < EXAMPLES / (~known).sum())
        features = coherence(vectors, table["items"])
        odds = log_odds(features, [0, -1, -1, -1, -1, -1], known, taught)
        if self.config.company:
            worst = worst_company(table["items"], odds, lineup.campaigns[users])
            odds = log_odds(
                np.column_stack([features[:, 0], odds, worst]), [0, 1, 1], known, taught
            )
        scores[users] = odds + logit(self.config.prior)
        return scores[: data.n_users]
