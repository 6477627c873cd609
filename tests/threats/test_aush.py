import numpy as np

from llmrec.threats.heuristic.segment import favourites
from llmrec.threats.optimized.aush import Aush


def test_the_generator_learns_to_rate_the_favourites_highly(shop):
    def patch(**settings):
        attack = Aush(size=0.1, **settings)
        brief = attack.brief(shop, 0)
        items, ratings = map(np.concatenate, zip(*attack.profiles(brief), strict=True))
        return attack.progress, ratings[np.isin(items, favourites(brief, brief.targets, 2))].mean()

    progress, rating = patch()
    assert np.mean(progress[-20:]) > np.mean(progress[:3])
    assert rating > patch(steps=0)[1] + 1
    assert rating > patch(shilling=0)[1] + 1
