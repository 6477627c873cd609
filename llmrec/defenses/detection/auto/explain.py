"""A group's evidence, and each member's, in plain words."""

import math

import numpy as np
from scipy.special import ndtr

from llmrec.data import Dataset
from llmrec.defenses.detection.auto.campaigns import Group
from llmrec.defenses.detection.auto.crowds import Crowd
from llmrec.defenses.detection.auto.signals import WORDS
from llmrec.defenses.detection.auto.traits import Traits
from llmrec.models.base import Campaign, Direction, Floats, Indices

#: The most targets that a reason names.
NAMED = 3


def _verb(data: Dataset, group: Group) -> str:
    if not np.ptp(data.matrix.data):
        return "chose"
    return "praised" if group.audiences.direction == "push" else "panned"


def campaign(data: Dataset, group: Group, tests: int) -> Campaign:
    side, members, verb = group.audiences, group.members, _verb(data, group)
    evidence = [
        f"{group.size:,} accounts {verb} item {data.item_ids[group.seed]}, and {group.odd:,} of "
        f"them are among the {group.share:.0%} of accounts whose {WORDS[group.signal]}. For an "
        f"item of that size, about {group.usual * group.size:,.0f} would be."
    ]
    held = side.by_user[members][:, group.targets]
    audience = sum(len(side.of(item)) for item in group.targets.tolist())
    evidence.append(f"They make up {held.sum() / audience:.0%} of those who {verb} the targets.")
    if several := int((held.sum(axis=1) > 1).sum()):
        evidence.append(f"{several:,} of the {len(members):,} {verb} two or more of the targets.")
    chance = min(1, tests * math.exp(-group.evidence))
    return Campaign(members, group.targets, side.direction, evidence, chance)


def crowd_campaign(crowd: Crowd, direction: Direction, targets: Indices) -> Campaign:
    evidence = [
        f"{len(crowd.members):,} accounts have items that are as popular as blind draws from the "
        f"catalogue would be, and as widely spread. About {crowd.beside:,} would by chance."
    ]
    if not len(targets):
        evidence.append("No item stands out as their target.")
    return Campaign(crowd.members, targets, direction, evidence, crowd.chance)


def crowd_reasons(crowd: Crowd) -> dict[int, str]:
    text = f"One of {len(crowd.members):,} accounts whose items look drawn at random."
    return dict.fromkeys(crowd.members.tolist(), text)


def doubts(alone: Floats, resemblance: Floats, near: list[Group]) -> dict[int, str]:
    """Why some of those who are not flagged still rank high."""
    found = {}
    for user in np.flatnonzero(alone > 2).tolist():
        found[user] = (
            "Not flagged. It and its neighbours meet on the same items, and treat them alike, more "
            f"than {_percent(alone[user])} of accounts of its length."
        )
    for user in np.flatnonzero(resemblance > 0).tolist():
        found[user] = "Not flagged. It is much like a staged fake, but is in no campaign."
    for group in near:
        text = "Not flagged. It is in an odd audience, which falls short of a campaign."
        found |= dict.fromkeys(group.members.tolist(), text)
    return found


def _percent(score: float) -> str:
    return f"{math.floor(1000 * ndtr(score)) / 10:g}%"


def reasons(data: Dataset, group: Group, signals: Traits) -> dict[int, str]:
    members, verb, found = group.members, _verb(data, group), {}
    ids, names = data.item_ids[group.targets].to_numpy(), list(signals)
    table = np.column_stack([each[members] for each in signals.values()])
    shown = (table + 0.5 * (np.array(names) == group.signal)).argmax(axis=1)
    held = group.audiences.by_user[members][:, group.targets].toarray() > 0
    for user, own, scores, best in zip(members.tolist(), held, table, shown, strict=True):
        listed = ", ".join(ids[own][:NAMED]) + (", ..." if own.sum() > NAMED else "")
        text = f"One of {len(members):,} accounts that act together. "
        text += f"It {verb} {own.sum()} of their {len(own)} targets"
        text += f" ({listed})." if listed else "."
        if scores[best] > 0.5:
            text += f" Its {WORDS[names[best]]}, more so than {_percent(scores[best])} of "
            text += "accounts of its length."
        found[user] = text
    return found
