import polars as pl

from llmrec.threats.heuristic.reverse_bandwagon import ReverseBandwagon


def test_fakes_hate_the_much_rated_items_of_lowest_mean(rated):
    lone = rated.events.filter((pl.col("item") != 99) | pl.col("item").is_first_distinct())
    data = rated.with_events(lone.with_columns(rating=pl.when(item=99).then(1).otherwise("rating")))
    attack = ReverseBandwagon(size=0.1, disliked=4)
    brief = attack.brief(data, 0)
    profiles = attack.profiles(brief)
    hated = set.intersection(*(set(items[ratings == 1]) for items, ratings in profiles))
    assert hated >= set(brief.targets)
    assert [item % 5 for item in hated - set(brief.targets)] == [0] * 4
