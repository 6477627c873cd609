"""Changes that any attack's profiles can be given afterwards, mostly to hide them."""

import numpy as np

from llmrec.data import Dataset
from llmrec.models.base import Indices
from llmrec.threats.brief import Brief, Profile, Ratings


def camouflaged(
    profile: Profile,
    brief: Brief,
    data: Dataset,
    donor: int,
    share: float,
    rng: np.random.Generator,
) -> Profile:
    """A share of the fillers give way to a real user's own items and ratings."""
    items, ratings = profile.items.copy(), profile.ratings.copy()
    own = rng.permutation(np.arange(*data.matrix.indptr[donor : donor + 2]))
    own = own[~np.isin(data.matrix.indices[own], [*items, *brief.targets])]
    places = _some_fillers(profile, brief, share, rng)[: len(own)]
    own = own[: len(places)]
    items[places], ratings[places] = data.matrix.indices[own], data.matrix.data[own]
    return Profile(items, ratings)


def thinned(profile: Profile, brief: Brief, share: float, rng: np.random.Generator) -> Profile:
    """With only this share of the fillers, but never empty."""
    dropped = _some_fillers(profile, brief, 1 - share, rng)[: len(profile.items) - 1]
    return _without(profile, dropped)


def avoiding(profile: Profile, barred: Indices, n_items: int, rng: np.random.Generator) -> Profile:
    """Barred items give way to random ones, while the catalogue has any."""
    items, places = profile.items.copy(), np.flatnonzero(np.isin(profile.items, barred))
    if len(places):
        spare = rng.permutation(np.setdiff1d(np.arange(n_items), [*items, *barred]))[: len(places)]
        items[places[: len(spare)]] = spare
        return _without(Profile(items, profile.ratings), places[len(spare) :])
    return profile


def blurred(
    profile: Profile,
    brief: Brief,
    noise: float,
    shift: float,
    soften: bool,
    rng: np.random.Generator,
) -> Ratings:
    """Noise on each filler, one shift for them all, and targets one step milder."""
    moved = profile.ratings + shift * rng.normal() + noise * rng.normal(size=len(profile.items))
    aimed = profile.ratings
    if soften:
        steps = np.searchsorted(brief.scale, brief.snap(aimed)) + (
            1 if brief.goal == "nuke" else -1
        )
        aimed = brief.scale.take(steps, mode="clip")
    return np.where(np.isin(profile.items, brief.targets), aimed, moved)


def _without(profile: Profile, places: Indices) -> Profile:
    return Profile(np.delete(profile.items, places), np.delete(profile.ratings, places))


def _some_fillers(
    profile: Profile, brief: Brief, share: float, rng: np.random.Generator
) -> Indices:
    places = rng.permutation(np.flatnonzero(~np.isin(profile.items, brief.targets)))
    return places[: int(share * len(places) + rng.random())]
