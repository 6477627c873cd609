import numpy as np

from llmrec.models.solved import positives
from llmrec.models.solved.neighbors import nearest
from llmrec.threats.heuristic.power_item import PowerItem


def test_fillers_are_the_most_frequent_neighbours_and_not_the_most_popular(shop):
    attack = PowerItem(size=0.3, pool=30)
    brief = attack.brief(shop, 0)
    used = np.setdiff1d(
        np.concatenate([each.items for each in attack.profiles(brief)]), brief.targets
    )
    ids = nearest(positives(shop).T.tocsr()[brief.chart], 20, 10)["ids"]
    degrees = np.zeros(shop.n_items)
    degrees[brief.chart] = np.bincount(ids, minlength=len(brief.chart))
    assert degrees[used].min() >= np.sort(degrees)[-30]
    assert set(used) != set(brief.chart[:30])
