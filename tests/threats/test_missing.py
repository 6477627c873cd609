import numpy as np

from llmrec.experiments.jobs import run_arm
from llmrec.experiments.plan import Arm, Fold
from llmrec.registry.choice import Choice, choose
from llmrec.threats.noise.missing import Missing


def test_a_share_is_dropped_and_everyone_keeps_an_event(shop):
    assert len(Missing(rate=0.3).perturb(shop, 0).data) == len(shop) - round(0.3 * len(shop))
    assert (Missing(rate=1).perturb(shop, 0).data.lengths == 1).all()


def test_lost_items_are_not_recommended(parts):
    arm = Arm(Fold("", "random", 0), choose("popularity", "model"), Choice("none"), 0, 1, "cpu")
    lists = run_arm(arm, parts, Missing(rate=0.5).perturb(parts.train, 0)).arrays["lists"]
    assert not np.take_along_axis(parts.train.seen.toarray(), lists, axis=1).any()
