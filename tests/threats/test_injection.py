from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from llmrec.data import SideData
from llmrec.errors import DataError, MethodError
from llmrec.threats.average import Average
from llmrec.threats.bandwagon import Bandwagon
from llmrec.threats.disguise import lookalike_ids
from llmrec.threats.injection import Profile
from llmrec.threats.random import Random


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
