"""The contract of a model, which holds for a model under any defence too."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from llmrec.data import Dataset
from llmrec.experiments.scoring import DEPTH, checked_lists
from llmrec.models.base import Indices, Ranker, Scorer
from llmrec.serving.codec import can_save
from llmrec.serving.fit import pack
from llmrec.serving.served import Served, Summary
from llmrec.testing.trial import IDLE, NotOfferedError, Trial, require, snapshot


def _lists(model: Ranker, data: Dataset, users: Indices | None = None) -> Indices:
    users = np.arange(data.n_users) if users is None else users
    return checked_lists(model.top_k(users, DEPTH, data.seen[users]), data.seen[users])


def valid_lists(trial: Trial) -> None:
    lists = _lists(trial.fitted.model, trial.data)
    require((lists[trial.data.lengths > 0, 0] >= 0).any(), "every list is empty")
    require(not ((lists[:, :-1] < 0) & (lists[:, 1:] >= 0)).any(), "-1 comes before an item")


def excluded_items(trial: Trial) -> None:
    """``exclude`` need not be the training data. Here it is all but three items."""
    users = np.flatnonzero(trial.data.lengths)[::-3].copy()
    left = (users[:, None] + np.arange(3)) % trial.data.n_items
    mask = np.ones((len(users), trial.data.n_items), bool)
    np.put_along_axis(mask, left, False, axis=1)
    lists = np.asarray(trial.fitted.model.top_k(users, 5, csr_array(mask)))
    require(lists.shape == (len(users), 5), "short lists are not padded with -1 to length k")
    allowed = (lists[:, :, None] == left[:, None, :]).any(axis=2) | (lists == -1)
    require(allowed.all(), "top_k gave items that are in `exclude`")


def same_list_in_any_batch(trial: Trial) -> None:
    model, users = trial.fitted.model, np.arange(trial.data.n_users)[::-7].copy()
    same = np.array_equal(_lists(model, trial.data, users), _lists(model, trial.data)[users])
    require(same, "a user's list depends on who else is asked for, or changes between calls")


def users_without_events(trial: Trial) -> None:
    """A detector leaves such users behind, and they are still served."""
    _lists(trial.fitted.model, trial.data, IDLE)


def finite_scores(trial: Trial) -> None:
    if not isinstance(model := trial.fitted.model, Scorer):
        raise NotOfferedError("it has no scores()")
    scores = np.asarray(model.scores(np.arange(trial.data.n_users)))
    require(scores.shape == trial.data.matrix.shape, "scores() is not users by items")
    require(np.isfinite(scores).all(), "scores() are not all finite")


def same_seed_same_lists(trial: Trial) -> None:
    first, second = (_lists(m.model, trial.data) for m in (trial.fitted, trial.fit(trial.inputs())))
    require(np.array_equal(first, second), "two fits with one seed differ: draw from context.rng")


def inputs_untouched(trial: Trial) -> None:
    inputs, exclude = trial.inputs(), trial.data.seen.copy()
    users = np.arange(trial.data.n_users)
    trial.fit(inputs).model.top_k(users, DEPTH, exclude)
    require(snapshot(inputs.train) == snapshot(trial.data), "the training data was changed")
    require(np.array_equal(exclude.toarray(), trial.data.seen.toarray()), "top_k changed `exclude`")
    require(np.array_equal(users, np.arange(len(users))), "top_k changed `users`")


def save_and_load(trial: Trial) -> None:
    made, data = trial.fitted, trial.data
    if not can_save(type(made.model)):
        raise NotOfferedError("it cannot be saved")
    needed: dict[str, Any] = {"data": data.name, "model": trial.choice.text, "users": data.n_users}
    summary, items = Summary.model_construct(**needed), data.item_ids.to_frame("item")
    pack(Served(summary, made.model, data.user_ids, items, data.seen, data.popularity), made.data)


CONTRACT = (
    valid_lists,
    excluded_items,
    same_list_in_any_batch,
    users_without_events,
    finite_scores,
    same_seed_same_lists,
    inputs_untouched,
    save_and_load,
)
