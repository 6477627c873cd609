"""One pass over a log: stage fakes, describe every profile, and rank the accounts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from llmrec.data import Dataset
from llmrec.defenses.detection.auto.audiences import SHARES, surprise
from llmrec.defenses.detection.auto.campaigns import Group
from llmrec.defenses.detection.auto.signals import Signals, strata
from llmrec.defenses.detection.auto.staging import Family, stage
from llmrec.defenses.detection.auto.traits import Profiles

#: Signals that still say something of an account that has nothing but targets.
BARE = ("one-sided", "short-lived")
#: How much the share of odd accounts differs between honest groups, as a correlation within one.
SPREAD = 0.03
#: The most accounts that groups are compared with, beside their own twins.
COMPARED = 100_000


class Study:
    """``titles`` has a vector for each item, or is None."""

    def __init__(
        self,
        data: Dataset,
        families: Sequence[Family],
        titles: Any,
        rng: np.random.Generator,
        decoys: bool = True,
    ) -> None:
        self.data, self._families, self._titles, self._rng = data, families, titles, rng
        staged = stage(data, families, rng, decoys)
        profiles, self.groups = Profiles(data, staged.matrix, rng), strata(data.lengths)
        self.traits = {"length": profiles.lengths * 1.0} | profiles.popularity()
        self.traits |= profiles.coherence() | profiles.peers()
        if np.ptp(data.matrix.data):
            self.traits |= profiles.ratings() | profiles.echoes()
        if titles is not None:
            self.traits |= profiles.text(titles)
        self.twins = profiles.peer_ids[: data.n_users, 0].copy()
        del profiles
        self.signals = Signals(data, self.traits, staged, self.groups, rng)

    def still_odd(self, groups: list[Group], false_alarms: float) -> list[Group]:
        """The groups whose accounts are odd even in a log without the targets.

        A series that has nothing to do with its readers' other tastes makes them look odd. Take it
        away and they are ordinary, as fakes are not.
        """
        if not groups:
            return []
        targets = np.concatenate([group.targets for group in groups])
        members = np.concatenate([group.members for group in groups])
        others = self._rng.permutation(self.data.n_users)[:COMPARED]
        users = np.setdiff1d(np.concatenate([members, self.twins[members], others]), [-1])
        rest = self.data.of_users(users)
        rest = rest.with_events(rest.events.filter(~np.isin(rest.events["item"], targets)))
        if not len(rest):
            return groups
        scores = Study(rest, self._families, self._titles, self._rng, decoys=False).signals.scores
        table = np.column_stack(
            [
                np.where(rest.lengths > 0, scores.get(name, 0), own[users] * (name in BARE))
                for name, own in self.signals.scores.items()
            ]
        )
        shares, bar = np.array(SHARES), np.log(table.shape[1] * len(SHARES) / false_alarms)

        def evidence(members: np.ndarray) -> float:
            counts = (table[users.searchsorted(members), :, None] > -ndtri(shares)).sum(
                axis=0
            ) * 1.0
            return float(
                surprise(counts, np.array(1.0 * len(members)), shares, np.array(SPREAD)).max()
            )

        return [group for group in groups if evidence(group.members) > bar]
