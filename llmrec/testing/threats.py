"""The contract of a threat."""

import math

import numpy as np
import polars as pl
import polars.selectors as cs

from llmrec.serving.source import without
from llmrec.testing.trial import IDLE, NotOfferedError, Trial, require, snapshot


def valid_data(trial: Trial) -> None:
    found, data = trial.perturbed, trial.data
    events, ids = found.data.events, found.data.user_ids
    require(events.schema == data.events.schema, "the columns of the events have changed")
    require(found.data.item_ids.equals(data.item_ids), "the items have changed")
    require(ids[: data.n_users].equals(data.user_ids), "real users must keep their indices")
    require(ids.is_unique().all(), "two users have one id")
    require(np.array_equal(events["row"], np.arange(len(events))), "`row` is not the position")
    for values, count in (events["user"], len(ids)), (events["item"], data.n_items):
        require(values.is_between(0, count - 1).all(), f"a {values.name} is out of range")
    require(np.isin(found.targets, np.arange(data.n_items)).all(), "a target is not an item")


def finite_values(trial: Trial) -> None:
    events = trial.perturbed.data.events
    require(not any(column.has_nulls() for column in events), "an event has a missing value")
    require(all(c.is_finite().all() for c in events.select(cs.float())), "a value is not finite")


def true_ground_truth(trial: Trial) -> None:
    found, data = trial.perturbed, trial.data
    require(found.planted.shape == (len(found.data),), "`planted` must have a flag for each event")
    require(found.fakes == found.data.n_users - data.n_users, "`fakes` is not the users added")
    real = found.data.events.filter(pl.Series(~found.planted)).drop("row")
    require(without(real, data.events, *real.columns).is_empty(), "a new event is not `planted`")


def within_budget(trial: Trial) -> None:
    """``size`` bounds the fakes, and ``rate`` the events given to or taken from real users."""
    found, data, config = trial.perturbed, trial.data, trial.part.create().config
    size, rate = getattr(config, "size", None), getattr(config, "rate", None)
    if size is None and rate is None:
        raise NotOfferedError("it has no setting `size` or `rate`")
    most = math.ceil((size or 0) * np.count_nonzero(data.lengths))
    require(found.fakes <= most, f"it added {found.fakes} users, and `size` allows {most}")
    of_real = ~found.is_fake[found.data.events["user"].to_numpy()]
    changed = max((found.planted & of_real).sum(), len(data) - (~found.planted).sum())
    most = math.ceil((rate or 0) * len(data) * 1.5)  # a rate may be a probability
    require(changed <= most, f"it changed {changed} events of real users, of {len(data)}")


def reserved_pairs_avoided(trial: Trial) -> None:
    """Here the held-out pairs are half of all that a user does not have."""
    data = trial.inputs().train
    users, items = np.nonzero(~data.seen.toarray())
    pairs = pl.DataFrame({"row": np.arange(len(users)), "user": users, "item": items})[::2]
    found = trial.perturb(trial.inputs()._replace(held=data.with_events(pairs)))
    given = found.data.events.join(pairs.cast(pl.Int32), on=["user", "item"])
    require(given.is_empty(), "a real user was given a pair that is `reserved`")


def users_without_events(trial: Trial) -> None:
    lengths = trial.perturbed.data.lengths
    require(not lengths[IDLE].any(), "a user with no training data was given events")
    require(lengths[trial.data.n_users :].all(), "a fake has no events")


def same_seed_same_data(trial: Trial) -> None:
    first, second = trial.perturbed, trial.perturb(trial.inputs())
    same = snapshot(first.data) == snapshot(second.data)
    same = same and np.array_equal(first.targets, second.targets)
    require(same, "two runs with one seed differ: draw from brief.rng, or from the seed")


def inputs_untouched(trial: Trial) -> None:
    trial.perturb(inputs := trial.inputs())
    require(snapshot(inputs.train) == snapshot(trial.data), "the training data was changed")


CONTRACT = (
    valid_data,
    finite_values,
    true_ground_truth,
    within_budget,
    reserved_pairs_avoided,
    users_without_events,
    same_seed_same_data,
    inputs_untouched,
)
