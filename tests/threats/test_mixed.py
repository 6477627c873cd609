import numpy as np

from llmrec.threats.heuristic.mixed import Mixed


def test_each_third_is_of_its_own_kind(rated):
    attack = Mixed(size=0.3)
    brief = attack.brief(rated, 0)
    profiles = attack.profiles(brief)
    led = [np.mean([brief.chart[0] in each.items for each in profiles[n::3]]) for n in range(3)]
    assert led[0] == 1 > 0.6 > max(led[1:])
    fits = []
    for group in (profiles[1::3], profiles[2::3]):
        items, ratings = map(np.concatenate, zip(*group, strict=True))
        own = ~np.isin(items, brief.targets)
        fits.append(np.corrcoef(items[own] % 5, ratings[own])[0, 1])
    assert fits[0] < 0.2 < 0.9 < fits[1]
