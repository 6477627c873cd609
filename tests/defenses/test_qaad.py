from dataclasses import replace

import numpy as np
import polars as pl

from llmrec.data import SideData
from llmrec.defenses.detection.classic.qaad import QuickAttributeDetection, alarms


def test_the_same_ratings_surprise_under_other_attributes(dense):
    rng, tastes = np.random.default_rng(0), np.arange(300) % 2
    data = dense(
        np.where(tastes[:, None] == np.arange(30) % 2, 5, 1) * (rng.random((300, 30)) < 0.6)
    )

    def excess(stated):
        users = pl.DataFrame({"user": data.user_ids, "kind": np.array(["a", "b"])[stated]})
        return QuickAttributeDetection().excess(replace(data, side=SideData(users=users)), rng)[0]

    swapped = np.where(np.arange(300) < 3, 1 - tastes, tastes)
    assert excess(swapped)[:3].max() > 0.5 > excess(tastes).max()


def test_mild_outliers_raise_an_alarm_only_in_a_run():
    together = np.array([-1.0] * 6 + [0.5] * 6)
    assert alarms(together, 2).tolist() == (together > 0).tolist()
    assert not alarms(together.reshape(2, 6).T.ravel(), 2).any()
