import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from llmrec.data import Dataset
from llmrec.data.attributes import attributes
from llmrec.defenses.purification.correction import (
    Correction,
    in_blocks,
    strongest,
    weighted_mean,
)
from llmrec.defenses.ranks import rank_within
from llmrec.models.base import Floats, Indices, Seen
from llmrec.registry.declaration import MethodConfig, register

#: The most dominant values of one attribute, and the fewest rated items that make one.
DOMINANT, FEWEST = 3, 3


def dominant_values(data: Dataset, values: Seen, columns: Indices) -> Seen:
    """Users by values: how many of their items carry each of their dominant ones."""
    counts = (data.seen.astype(np.float64) @ values).tocoo()
    users, own = counts.coords
    places = rank_within(users.astype(np.int64) * len(columns) + columns[own], -counts.data)
    kept = (places < DOMINANT) & (counts.data >= FEWEST)
    return csr_array((counts.data[kept], (users[kept], own[kept])), counts.shape)


@register(
    "preference-model",
    family="purification",
    fidelity="reconstructed",
    paper="pham2013preference",
    needs={"ratings", "attributes"},
    baseline="rating-mf",
)
class PreferenceModel(Correction):
    """Corrects a low rating of an item that has just the attributes which its user favours.

    A user's dominant values are their three commonest in each item column. An item fits if it has
    one in half of the columns where the user has any. A fitting item's rating that lies more than
    `gap` below their others becomes the mean of the item's raters who know those values best. Only
    the outline is the paper's. It cannot tell noise from a true disappointment, and only raises.
    """

    class Config(MethodConfig):
        gap: float = Field(0.25, ge=0, description="The least shortfall, as a share of the scale.")
        experts: int = Field(5, ge=1, description="Raters whose mean replaces a rating.")

    config: Config

    def revise(self, data: Dataset) -> Floats:
        (values, columns), users, ratings = attributes(data), data.owners, data.matrix.data.copy()
        dominant = dominant_values(data, values, columns)
        shared = csr_array(dominant[users].sign() * values[data.matrix.indices])
        grouped = np.eye(columns.max(initial=0) + 1)[columns]
        matched, known = (np.count_nonzero(each @ grouped, axis=1) for each in (shared, dominant))
        fits = (matched > 0) & (2 * matched >= known[users])
        sums, counts = (np.bincount(users, each)[users] for each in (ratings * fits, fits))
        usual = (sums - ratings) / np.maximum(counts - 1, 1)
        low = fits & (counts > 1) & (ratings < usual - self.config.gap * np.ptp(ratings))
        for pairs, others in in_blocks(data, np.flatnonzero(low)):
            expertise = (shared[pairs] @ dominant.T).toarray() * ~np.isnan(others)
            theirs = weighted_mean(others, np.sign(strongest(expertise, self.config.experts)))
            ratings[pairs] = np.maximum(
                ratings[pairs], np.where(np.isnan(theirs), usual[pairs], theirs)
            )
        return ratings
