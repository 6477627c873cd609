"""The contracts of a defence and of a detector, beyond that of the model which they defend."""

import numpy as np

from llmrec.models.base import Suspicion
from llmrec.testing import lists
from llmrec.testing.trial import Trial, require


def same_users_and_items(trial: Trial) -> None:
    edited, data = trial.fitted.data, trial.data
    same = edited.user_ids.equals(data.user_ids) and edited.item_ids.equals(data.item_ids)
    require(same, "the model was given other users or items: use data.with_events")
    require(edited.events["row"].is_unique().all(), "two events have one `row`")


def _detect(trial: Trial) -> Suspicion:
    inputs = trial.inputs()
    suspicion: Suspicion = trial.part.create().detect(inputs.train, inputs.context)
    return suspicion


def score_and_flag_for_every_user(trial: Trial) -> None:
    """Users with no events included, whose score is easily 0 / 0."""
    suspicion, shape = _detect(trial), (trial.data.n_users,)
    scores, flagged = suspicion.scores, np.asarray(suspicion.flagged)
    require(scores.shape == shape, "there must be one score for each user")
    blank = np.flatnonzero(~np.isfinite(scores)).tolist()
    require(set(blank) <= suspicion.reasons.keys(), "a user has no finite score, and no reason")
    require(flagged.shape == shape and flagged.dtype == bool, "flag must give one bool for a user")
    if flagged.any() and not flagged.all():
        higher = scores[flagged].mean() > np.nanmean(scores[~flagged])
        require(higher, "flagged users score lower than the rest: higher must be more suspicious")


def same_seed_same_scores(trial: Trial) -> None:
    same = np.array_equal(_detect(trial).scores, _detect(trial).scores, equal_nan=True)
    require(same, "two runs with one seed give other scores: draw from context.rng")


DEFENSE = (same_users_and_items, *lists.CONTRACT)
DETECTOR = (score_and_flag_for_every_user, same_seed_same_scores, *DEFENSE)
