from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import llmrec
from llmrec.data import Dataset, SideData
from llmrec.errors import DataError, IncompatibleError, MethodError
from llmrec.registry.catalogue import builtin_entries
from llmrec.registry.choice import find
from llmrec.threats.disguise import lookalike_ids
from llmrec.threats.heuristic.average import Average
from llmrec.threats.heuristic.bandwagon import Bandwagon
from llmrec.threats.heuristic.clone import Clone
from llmrec.threats.heuristic.random import Random
from llmrec.threats.injection import Injection, Profile
from llmrec.threats.targets import BANDS, rivals


def test_attacks_share_one_budget_and_one_set_of_unpopular_targets(shop):
    first, *others = (each(size=0.1).perturb(shop, 3) for each in (Random, Average, Bandwagon))
    assert first.fakes == 30
    assert shop.popularity[first.targets].max() <= np.quantile(shop.popularity, 0.2)
    for other in others:
        assert (other.data.lengths == first.data.lengths).all()
        assert (other.targets == first.targets).all()
    assert set(Random().perturb(shop, 4).targets) != set(first.targets)


@pytest.mark.parametrize("dropped", [[], ["rating"], ["rating", "time"]])
def test_every_crafted_item_reaches_the_data_in_order(shop, dropped):
    data, threat = shop.with_events(shop.events.drop(dropped)), Bandwagon(size=0.1)
    made, profiles = threat.perturb(data, 0), threat.profiles(threat.brief(data, 0))
    fakes = made.data.sequences.filter(pl.col("user") >= data.n_users)
    assert fakes["item"].to_list() == [item for profile in profiles for item in profile.items]
    assert fakes.columns == data.events.columns
    pushed = made.data.matrix[data.n_users :][:, made.targets]
    assert (np.diff(pushed.indptr) == np.clip(made.data.lengths[data.n_users :] - 2, 1, 5)).all()
    assert set(pushed.data) == {data.matrix.max()}


def test_fakes_look_like_real_users(shop):
    events = pl.concat([shop.events, shop.events[::7].with_columns(pl.col("row") + len(shop))])
    events = events.with_columns(
        basket=(pl.col("user") * 3 + pl.col("item") % 2).cast(pl.String), device=pl.lit("phone")
    )
    people = pl.DataFrame({"user": shop.user_ids, "age": range(shop.n_users)})
    data = replace(shop, events=events, side=SideData(users=people))
    made = Random(size=1).perturb(data, 0)
    time = pl.col("time")
    traits = made.data.events.group_by("user").agg(
        pl.len(), start=time.min(), end=time.max(), repeats=pl.len() - pl.col("item").n_unique()
    )
    traits = traits.sort("user").drop("user").with_columns(id=made.data.user_ids.rank())
    for trait in traits:
        assert roc_auc_score(made.is_fake, trait) == pytest.approx(0.5, abs=0.1), trait.name
    assert made.data.events.null_count().sum_horizontal().item() == 0
    assert made.data.events["time"].max() == shop.events["time"].max()
    assert made.data.events.group_by("basket").agg(pl.col("user").n_unique())["user"].max() == 1
    assert set(made.data.side.users["user"]) == set(made.data.user_ids)


@given(st.sets(st.text("0179ab", min_size=1, max_size=3), min_size=1), st.integers(1, 30))
def test_new_ids_are_new(real, count):
    made = lookalike_ids(pl.Series(sorted(real)), count, np.random.default_rng(0))
    assert len(set(made) - real) == len(made) == count


def test_numeric_ids_fill_the_gaps():
    real = pl.Series([str(n) for n in range(10, 900, 3)])
    made = lookalike_ids(real, 100, np.random.default_rng(0)).cast(int)
    assert made.min() > 10
    assert made.max() <= 899


@pytest.mark.parametrize(
    "spoil",
    [
        lambda profiles: profiles * 2,
        lambda profiles: [Profile(np.append(i, i[0]), np.append(r, 5)) for i, r in profiles],
        lambda profiles: [Profile(i + 10_000, r) for i, r in profiles],
        lambda profiles: [Profile(i, r + 1) for i, r in profiles],
    ],
)
def test_the_base_class_enforces_the_budget(shop, spoil):
    class Greedy(Random):
        def craft(self, brief):
            return spoil(super().craft(brief))

    with pytest.raises(MethodError, match="must give"):
        Greedy().perturb(shop, 0)


def test_named_targets_are_used_and_must_exist(shop):
    assert Random(target_items=[shop.item_ids[7]]).perturb(shop, 0).targets.tolist() == [7]
    with pytest.raises(DataError, match="'nope' is not in synthetic"):
        Random(target_items=["nope"]).perturb(shop, 0)


ATTACKS = [
    entry["name"]
    for entry in builtin_entries().values()
    if entry["kind"] == "threat" and issubclass(find(entry["name"], "threat"), Injection)
]


def quick(name, **settings):
    kind = find(name, "threat")
    small = {"rounds": 1, "steps": 5, "dim": 4, "episodes": 2}
    return kind(**{k: v for k, v in small.items() if k in kind.Config.model_fields} | settings)


@pytest.mark.parametrize("name", ATTACKS)
def test_every_attack_has_one_budget_and_no_trait_that_betrays_it(shop, name, script):
    made, reference = (quick(each, size=0.5).perturb(shop, 0) for each in (name, "random"))
    np.testing.assert_array_equal(made.data.lengths, reference.data.lengths)
    assert len(made.data) == len(reference.data)
    assert made.data.events.null_count().sum_horizontal().item() == 0
    rows = made.data.events.group_by("user").agg(pl.col("row").min()).sort("user")["row"]
    for trait in (made.data.user_ids.rank(), rows, made.data.lengths):
        assert roc_auc_score(made.is_fake, trait) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("name", ATTACKS)
@pytest.mark.parametrize("goal", ["nuke", "degrade"])
def test_every_attack_takes_the_other_goals_or_refuses_them(parts, name, goal, script):
    attack = quick(name, goal=goal, knowledge=0.5)
    if goal == "degrade" and goal not in attack.goals:
        with pytest.raises(IncompatibleError, match="needs targets"):
            attack.check(parts.train)
        return
    made = attack.perturb(parts.train, 0)
    assert (made.fakes, len(made.targets)) == (3, 5 * (goal == "nuke"))
    assert set(made.data.matrix[-3:][:, made.targets].data) <= {1}


@pytest.mark.parametrize(
    ("sees", "hidden"),
    [((), "statistics"), (("statistics",), "data"), (("events",), "titles"), (("titles",), "data")],
)
def test_an_attack_is_given_only_what_it_declares(shop, sees, hidden):
    brief = type("Blind", (Random,), {"sees": frozenset(sees)})().brief(shop, 0)
    with pytest.raises(MethodError, match="not in its `sees`"):
        getattr(brief, hidden)
    assert all(not dict(each.side) for each in vars(brief).values() if isinstance(each, Dataset))


def test_partial_knowledge_hides_users_and_keeps_the_budget(shop):
    whole, part = (Clone(knowledge=share).brief(shop, 0) for share in (1, 0.2))
    assert np.count_nonzero(part.data.lengths) == 60
    assert part.statistics.popularity.sum() == part.data.lengths.sum() < 0.3 * len(shop)
    np.testing.assert_array_equal(whole.lengths, part.lengths)
    np.testing.assert_array_equal(whole.targets, part.targets)


def test_a_nuke_on_clicks_pushes_rivals_and_never_touches_its_targets(shop):
    clicks = shop.with_events(shop.events.drop("rating"))
    made = Bandwagon(size=0.2, goal="nuke").perturb(clicks, 0)
    added = made.data.popularity - shop.popularity
    assert shop.popularity[made.targets].min() >= np.quantile(shop.popularity, 0.94)
    assert not added[made.targets].any()
    assert added[rivals(clicks, made.targets)].min() > 30


def test_a_nuke_lowers_exposure_on_a_model_that_reads_ratings(shop):
    model = "als:ratings=true,l2=3,alpha=10,dim=8"
    results = llmrec.run(data=shop, models=model, threats="love-hate:size=0.3", seeds=2, workers=1)
    assert results.verdicts[0].bit
    assert "lowers als's target HR@50" in results.verdicts[0].text


def test_bands_and_targets_per_fake(shop):
    drawn = [shop.popularity[Random(band=band).aim(shop, 0)].mean() for band in BANDS]
    assert drawn == sorted(set(drawn))
    made = Random(size=0.3, targets=3, per_fake=2).perturb(shop, 0)
    pushed = made.data.seen[shop.n_users :][:, made.targets].toarray()
    assert (set(pushed.sum(axis=1)), set(pushed.sum(axis=0))) == ({2}, {60})


def test_a_burst_falls_in_a_hundredth_of_the_time_and_keeps_each_order(shop):
    burst, spread = (
        Random(size=0.2, arrival=each).perturb(shop, 0) for each in ("burst", "spread")
    )
    times = burst.data.events.filter(burst.planted)["time"]
    assert np.ptp(times.to_numpy()) <= 0.0101 * np.ptp(shop.events["time"].to_numpy())
    assert set(times) <= set(shop.events["time"])
    assert burst.data.sequences["item"].equals(spread.data.sequences["item"])
