"""How much exposure a campaign bought: retrain with it, and without it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from llmrec.data import Dataset
from llmrec.experiments.scoring import DEPTH, EXPOSURE, item_exposure, mean
from llmrec.models.base import Campaign, Findings
from llmrec.registry.choice import NONE, Choice
from llmrec.serving.source import hold_out, natural_split
from llmrec.training.fit import fit_model

#: Each campaign costs a fit, so only the first are measured.
MEASURED = 5


def exposures(
    data: Dataset, campaigns: Sequence[Campaign], model: Choice, seed: int, device: str
) -> list[dict[str, object]]:
    """The targets' mean share of top lists, among the accounts that are in no campaign."""
    if not campaigns:
        return []
    train, _, context = hold_out(data, seed, natural_split(model), device)
    users = np.setdiff1d(
        np.flatnonzero(train.lengths), np.concatenate([c.users for c in campaigns])
    )

    def shares(data: Dataset) -> np.ndarray:
        fitted = fit_model(model, Choice(NONE), data, replace(context, findings=Findings()))
        seen = train.seen[users]
        return item_exposure(fitted.top_k(users, DEPTH, seen), seen)[EXPOSURE[0]]

    present, found = shares(train), list[dict[str, object]]()
    for campaign in campaigns[:MEASURED]:
        absent = shares(
            train.with_events(train.events.filter(~np.isin(train.events["user"], campaign.users)))
        )
        figures = {
            "with": mean(present[campaign.targets]),
            "without": mean(absent[campaign.targets]),
        }
        found.append({"model": model.text, "k": DEPTH, **figures})
    return found
