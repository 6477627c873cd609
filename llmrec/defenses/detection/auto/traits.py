"""What each profile is like, judged by the other accounts alone."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from llmrec import core
from llmrec.data import Dataset
from llmrec.models.base import Floats, Indices, Seen

Traits: TypeAlias = dict[str, Floats]

#: Pairs are taken among at most this many items of a profile.
SAMPLED = 48
PEERS = 8
#: Shares of the items, from the most popular, within which a profile's items are counted.
CHART = (0.002, 0.01, 0.05, 0.2, 0.5)


def item_marks(data: Dataset) -> Traits:
    """For each item, its part in those traits that are means of its place in the chart."""
    places = np.argsort(-data.popularity, kind="stable").argsort().astype(np.float32)
    marks = {f"top {share}": (places < share * len(places)).astype(np.float32) for share in CHART}
    return marks | {"chart": 1 / (1 + places)}


def without_item(data: Dataset, traits: Traits, users: Indices, item: int) -> Traits:
    """These users' traits if the item were as popular as their others. NaN if they have none."""
    own, log = {name: each[users] for name, each in traits.items()}, np.log(data.popularity[item])

    def rest(mean: Floats, part: float) -> Floats:
        return (mean * own["length"] - part) / np.where(
            own["length"] > 1, own["length"] - 1, np.nan
        )

    mean = rest(own["popularity"], log)
    spread = rest(own["popularity spread"] + own["popularity"] ** 2, log**2) - mean**2
    marks = {name: rest(own[name], each[item]) for name, each in item_marks(data).items()}
    return own | marks | {"popularity": mean, "popularity spread": spread}


class Profiles:
    """The log's own profiles, and below them staged ones, which are no evidence about anyone."""

    def __init__(self, data: Dataset, staged: Seen, rng: np.random.Generator) -> None:
        self.data, self.real = data, data.n_users
        self.matrix = sparse.vstack([data.matrix, staged], format="csr")
        self.lengths = np.diff(self.matrix.indptr)
        self._ones = np.ones(data.n_items, np.float32)
        #: 1 for each entry that its item's statistics include.
        self.own = (np.arange(self.matrix.nnz) < data.matrix.nnz).astype(np.float32)
        self.others = data.popularity.astype(np.float32)[self.matrix.indices] - self.own
        kept = rng.random(self.matrix.nnz, np.float32) * self.lengths.repeat(self.lengths) < SAMPLED
        starts = np.append(0, kept.cumsum())[self.matrix.indptr]
        self.sample: Seen = sparse.csr_array(
            (np.ones(starts[-1], np.float32), self.matrix.indices[kept], starts), self.matrix.shape
        )

    def mean(self, values: Any, matrix: Seen | None = None) -> Floats:
        """Over each profile's entries, less those that are NaN."""
        pattern, known = self.matrix if matrix is None else matrix, ~np.isnan(values)
        sums, counts = (
            sparse.csr_array((each, pattern.indices, pattern.indptr), pattern.shape) @ self._ones
            for each in (
                np.where(known, values, 0).astype(np.float32, copy=False),
                known.astype(np.float32),
            )
        )
        return np.asarray(sums / np.where(counts > 0, counts, np.nan))

    def popularity(self) -> Traits:
        marks = item_marks(self.data)
        traits = {name: self.mean(each[self.matrix.indices]) for name, each in marks.items()}
        logs = np.log1p(self.others)
        mean = self.mean(logs)
        return traits | {"popularity": mean, "popularity spread": self.mean(logs**2) - mean**2}

    def coherence(self) -> Traits:
        lifts = core.pair_lifts(self.sample, counted=self.real)
        return {
            f"{name} lift": self.mean(lifts[name], self.sample) for name in ("mean", "best")
        } | {"bundled": self.mean(lifts["tight"] > 0, self.sample)}

    def ratings(self) -> Traits:
        """On a scale from 0 to 1. An item's mean is that of its other raters, shrunk a little."""
        real, items = self.data.matrix, self.matrix.indices
        stars = ((self.matrix.data - real.data.min()) / np.ptp(real.data)).astype(np.float32)
        sums = np.bincount(real.indices, stars[: real.nnz], self.data.n_items).astype(np.float32)
        usual = (sums[items] - self.own * stars + 2 * stars[: real.nnz].mean()) / (self.others + 2)
        traits = {"rating": self.mean(stars), "bias": self.mean(stars - usual)}
        traits |= {"top ratings": self.mean(stars == 1), "bottom ratings": self.mean(stars == 0)}
        return traits | {
            "deviation": self.mean((stars - usual) ** 2) - traits["bias"] ** 2,
            "rating spread": self.mean(stars**2) - traits["rating"] ** 2,
            "agreement": self.mean(stars * usual) - traits["rating"] * self.mean(usual),
            "taste for hits": self.mean(stars * np.log1p(self.others))
            - traits["rating"] * self.mean(np.log1p(self.others)),
        }

    def text(self, vectors: Any) -> Traits:
        """The mean cosine of a profile's titles. A row of ``vectors`` has length 1, or is empty."""
        titled = self.sample @ np.asarray((vectors * vectors).sum(axis=1)).round()
        blocks = (
            self.sample[start : start + 20_000] @ vectors for start in range(0, len(titled), 20_000)
        )
        squares = np.concatenate([np.asarray((sums * sums).sum(axis=1)) for sums in blocks])
        return {
            "title likeness": (squares - titled)
            / np.where(titled > 1, titled * (titled - 1), np.nan)
        }

    def peers(self) -> Traits:
        """Items weigh by their rarity. A twin is one account that is far closer than the rest."""
        self.peer_ids, shared, totals, cosines = self._nearest(self.matrix, PEERS)
        return {
            "twin": cosines[:, 0],
            "twin's lead": cosines[:, 0] - cosines[:, 2],
            "shared with twin": shared[:, 0],
            "unshared": (1 - shared[:, 0] / totals) * self.lengths,
            "twin's length": np.log((self.lengths[self.peer_ids[:, 0]] + 1) / (self.lengths + 1)),
            "lockstep": shared[:, 1:].mean(axis=1),
            "crowd": cosines[:, 1:].mean(axis=1),
        }

    def echoes(self) -> Traits:
        """The same for a twin who also gave the same ratings."""
        levels = np.rint((self.matrix.data - self.matrix.data.min()) / np.ptp(self.matrix.data) * 7)
        columns = self.matrix.indices.astype(np.int64) * 8 + levels.astype(np.int64)
        used = np.bincount(columns) > 0
        parts = self.own, (used.cumsum() - 1)[columns], self.matrix.indptr
        cosines = self._nearest(sparse.csr_array(parts, (len(self.lengths), used.sum())), 3)[3]
        return {"echo": cosines[:, 0], "echo's lead": cosines[:, 0] - cosines[:, 2]}

    def _nearest(self, matrix: Seen, count: int) -> tuple[Indices, Floats, Floats, Floats]:
        """Peers, the weight shared with each, each profile's whole weight, and the cosines."""
        holders = np.bincount(matrix.indices[: self.data.matrix.nnz], minlength=matrix.shape[1])
        weights = np.log((self.real + 1) / (holders + 0.5))
        ids, shared = core.peers(matrix, weights, count, counted=self.real)
        totals = np.nan_to_num(self.mean(weights[matrix.indices])) * self.lengths + 1e-9
        shared, totals = shared.astype(np.float32), totals.astype(np.float32)
        return ids, shared, totals, shared / np.sqrt(totals[:, None] * totals[ids])
