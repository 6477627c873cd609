import numpy as np

from llmrec.threats.heuristic.aop import AverageOverPopular
from llmrec.threats.heuristic.average import Average


def test_fillers_come_from_the_popular_pool_even_on_clicks(shop):
    attack = AverageOverPopular(size=0.2, pool=0.15)
    brief = attack.brief(shop.with_events(shop.events.drop("rating")), 0)
    items = np.concatenate([profile.items for profile in attack.profiles(brief)])
    assert set(items) == {*brief.chart[: int(np.ceil(0.15 * len(brief.chart)))], *brief.targets}


def test_a_profile_longer_than_the_pool_extends_it_down_the_chart(shop):
    attack = AverageOverPopular(size=0.1, pool=1e-6)
    brief = attack.brief(shop, 0)
    for profile in attack.profiles(brief):
        fillers = set(profile.items) - set(brief.targets)
        assert fillers == set(brief.chart[: len(fillers)])


def test_the_whole_catalogue_gives_the_average_attack(shop):
    wide, average = (a.perturb(shop, 0).data for a in (AverageOverPopular(pool=1), Average()))
    assert wide.events.equals(average.events)
