"""Fit any model under any defences."""

from collections.abc import Callable
from functools import partial

from llmrec.data import Dataset
from llmrec.models.base import Context, Follower, Ranker
from llmrec.models.network import Network
from llmrec.registry.choice import Choice
from llmrec.registry.needs import check_needs
from llmrec.training.hooks import Hooks
from llmrec.training.resources import seeded
from llmrec.training.trainer import Trainer

Fit = Callable[[Dataset, Context], Ranker]


def fit_model(model: Choice, defense: Choice, data: Dataset, context: Context) -> Ranker:
    """Each defence, from the left, edits the data and then wraps the fit of all that follows."""
    check_needs(data, [*model.parts, *defense.parts], model)
    defenses: list[Hooks] = [part.create() for part in defense.parts]
    native = not any("autograd" in part.method.about.needs for part in defense.parts)

    def innermost(data: Dataset, context: Context) -> Ranker:
        fitted = model.parts[0].create()
        with seeded(context.seed, context.device):
            if isinstance(fitted, Network):
                Trainer(fitted, data, context, native).fit(defenses)
            else:
                fitted.fit(data, context)
        return fitted  # type: ignore[no-any-return]

    fit: Fit = innermost
    for hooks in reversed(defenses):
        fit = partial(_around, hooks, fit)
    return fit(data, context)


def _around(hooks: Hooks, fit: Fit, data: Dataset, context: Context) -> Ranker:
    """A user whom the defence keeps out of training is still served from their own history."""
    edited = hooks.edit_data(data, context)
    fitted = hooks.wrap_fit(fit, edited, context)
    if isinstance(fitted, Follower) and edited is not data:
        left_out = edited.lengths[data.events["user"].to_numpy()] == 0
        fitted.follow(data.with_events(data.events.filter(left_out)))
    return fitted
