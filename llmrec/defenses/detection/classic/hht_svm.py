from functools import partial

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import hilbert

from llmrec.data import Dataset
from llmrec.defenses.detection.classic.supervised import Supervised, on_features, svm
from llmrec.defenses.detection.classic.targets import (
    Mask,
)
from llmrec.errors import IncompatibleError
from llmrec.models.base import Context, Floats, Indices, Seen
from llmrec.registry.declaration import register

#: Sifting stops at this relative squared change, or after so many rounds.
SETTLED, SIFTS = 0.2, 50
#: The most users times items: each user's series has a value for every item.
CELLS = 3 * 10**8


def novelty(seen: Seen) -> Floats:
    """Each item's mean distance, in cosine, from the other items of its users."""
    counts, others = np.maximum(seen.sum(axis=0), 1), np.diff(seen.indptr) - 1
    unit, shared = (
        seen.multiply(counts**-0.5).tocsr(),
        seen.multiply(1 / np.maximum(others, 1)[:, None]).tocsr(),
    )
    columns, total = seen.T.tocsr(), np.zeros(seen.shape[1])
    for start in range(0, len(total), 500):
        block = slice(start, start + 500)
        total[block] = (columns[block] @ shared).multiply(columns[block] @ unit).sum(axis=1)
    return np.asarray(1 - (total * counts**-0.5 - shared.sum(axis=0)) / counts)


def series(rated: Mask) -> Floats:
    """1 at a rated item and -1 at any other, but 0 where the value before is the same."""
    places = np.arange(len(rated))
    starts = np.maximum.accumulate(np.where(np.append(True, rated[1:] != rated[:-1]), places, 0))
    return np.asarray((2.0 * rated - 1) * ((places - starts) % 2 == 0))


def first_mode(values: Floats) -> Floats:
    """Subtract the mean of the upper and the lower envelope, mirrored at the ends."""
    places, last = np.arange(len(values)), len(values) - 1
    for _ in range(SIFTS):
        slopes, mean = np.diff(values), np.zeros(len(values))
        for sign in (1, -1):
            peaks = 1 + np.flatnonzero((sign * slopes[:-1] > 0) & (sign * slopes[1:] <= 0))
            if len(peaks) < 2:
                return values
            knots = np.concatenate([[-peaks[0]], peaks, [2 * last - peaks[-1]]])
            mean += CubicSpline(knots, np.pad(values[peaks], 1, "edge"))(places) / 2
        values, change = values - mean, (mean @ mean) / (values @ values)
        if change < SETTLED:
            break
    return values


def spectrum(values: Floats) -> Floats:
    """The first mode's amplitude, phase and frequency at each place."""
    signal = hilbert(first_mode(values))
    frequency = np.angle(signal[1:] * signal[:-1].conj()) / (2 * np.pi)
    return np.stack([abs(signal), np.angle(signal), np.append(frequency, frequency[-1])])


def describe(orders: list[Indices], profiles: Seen) -> Floats:
    """For each order, the spectrum's means over the whole, the first fifth and the rest."""
    rows, head = [], max(1, profiles.shape[1] // 5)
    for items in np.split(profiles.indices, profiles.indptr[1:-1]):
        rated = np.zeros(profiles.shape[1], np.bool_)
        rated[items] = True
        spectra = [spectrum(series(rated[order])) for order in orders]
        parts = (
            each[:, part]
            for each in spectra
            for part in (slice(None), slice(head), slice(head, None))
        )
        rows.append(np.concatenate([part.mean(axis=1) for part in parts]))
    return np.array(rows)


@register("hht-svm", family="detection", fidelity="reconstructed", paper="zhang2014hht")
class HilbertHuang(Supervised):
    """An SVM on the Hilbert spectrum of where a profile's items lie, by popularity and by novelty.

    The two orders of the items are fixed first, so each profile is scored alone. It takes at most
    300 million users times items. The series and the 18 features follow an outline of the paper.
    """

    def suspect(self, data: Dataset, context: Context) -> Floats:
        if (cells := data.n_users * data.n_items) > CELLS:
            raise IncompatibleError(
                f"hht-svm takes at most {CELLS:,} users times items, and {data.name} has "
                f"{cells:,}. Use auto, or take fewer users with --sample-users."
            )
        keys = data.popularity, novelty(data.seen.astype(np.float64))
        orders = [np.argsort(-key, kind="stable") for key in keys]

        def learn(rows: Floats, kinds: Indices, table: Floats) -> Floats:
            return np.asarray(svm().fit(rows, kinds > 0).decision_function(table))

        return on_features(data, context, partial(describe, orders), learn, alone=True)
