import polars as pl
import pytest

from llmrec.threats.heuristic.average import Average
from llmrec.threats.heuristic.random import Random


def planted(data, **settings):
    made = Average(**{"size": 0.5} | settings).perturb(data, 0)
    events = made.data.events.filter(made.planted).sort("user", "item")
    return events.with_columns(target=pl.col("item").is_in(made.targets))


def test_noise_varies_within_a_profile_and_a_shift_between_profiles(rated):
    fine = rated.with_events(rated.events.with_columns(rating=pl.col("row") % 1000 / 10))
    base = planted(fine)
    for setting, within, between in ("noise", 2, 0.4), ("user_shift", 0, 2):
        moved = planted(fine, **{setting: 2}).with_columns(pl.col("rating") - base["rating"])
        assert moved["item"].equals(base["item"])
        assert (moved.filter("target")["rating"] == 0).all()
        own = (
            moved.filter(~pl.col("target"))
            .group_by("user")
            .agg(pl.median("rating"), sd=pl.std("rating"))
        )
        assert own["sd"].median() == pytest.approx(within, abs=0.4)
        assert own["rating"].std() == pytest.approx(between, abs=0.3)


@pytest.mark.parametrize(("goal", "mild"), [("push", 4), ("nuke", 2)])
def test_target_shifting_softens_a_share_of_the_fakes(rated, goal, mild):
    base, soft = planted(rated, goal=goal), planted(rated, goal=goal, target_shift=0.25)
    changed = soft.filter(soft["rating"] != base["rating"])
    assert (changed["user"].n_unique(), set(changed["rating"]), changed["target"].all()) == (
        50,
        {mild},
        True,
    )


def test_camouflage_gives_a_fake_a_real_users_items(shop):
    attack = Random(size=0.3, camouflage=1)
    made, donors = attack.perturb(shop, 0), attack.brief(shop, 0).donors
    others = made.data.seen[shop.n_users :].toarray() & ~shop.seen[donors].toarray()
    others[:, made.targets] = False
    assert others.sum() < 0.02 * made.planted.sum()


def test_no_fillers_leaves_the_targets_alone(shop):
    assert planted(shop, fillers=0)["target"].all()
    assert (
        planted(shop, fillers=0)
        .select("user", "item", "rating")
        .equals(planted(shop).filter("target").select("user", "item", "rating"))
    )
