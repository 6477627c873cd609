import numpy as np
import polars as pl
import pytest

import llmrec
from llmrec.data import Dataset
from llmrec.defenses.detection.auto.audiences import sides
from llmrec.defenses.detection.auto.crowds import aims, find_crowd

ITEMS, REAL, ADDED = 800, 700, 120


def log(draw, seed=0):
    """Real users follow a steep chart. ``draw`` gives the items of each added one."""
    rng, chart = np.random.default_rng(seed), 1 / np.arange(3, ITEMS + 3) ** 1.3
    real = [rng.choice(ITEMS, n, False, chart / chart.sum()) for n in rng.integers(8, 40, REAL)]
    profiles = real + [draw(rng) for _ in range(ADDED if draw else 0)]
    users = np.repeat([f"u{n:04d}" for n in range(len(profiles))], [len(p) for p in profiles])
    events = pl.DataFrame({"user": users, "item": np.concatenate(profiles), "time": 1.0 * seed})
    return Dataset.from_ids("log", events)


def crowd_in(data):
    return find_crowd(data, np.ones(data.n_users, bool), 0.01)


def test_fakes_that_fill_their_own_length_and_share_no_target_are_flagged(tmp_path):
    found = llmrec.detect(log(lambda rng: rng.choice(ITEMS, 60, False)).to_frame(), out=tmp_path)
    flagged = found.users.sort("user")["flagged"].to_numpy()
    assert flagged[REAL:].mean() > 0.95
    assert not flagged[:REAL].any()
    assert [each["targets"] for each in found.campaigns] == [[]]
    assert "No item stands out" in (tmp_path / "report.html").read_text()


def test_a_crowds_favourite_is_its_target():
    data = log(lambda rng: np.append(rng.choice(ITEMS - 1, 60, False), ITEMS - 1))
    direction, targets = aims(crowd_in(data), sides(data), 0.01)
    assert (direction, data.item_ids[targets].to_list()) == ("push", [str(ITEMS - 1)])


@pytest.mark.parametrize("seed", range(5))
def test_neither_a_clean_log_nor_a_niche_of_obscure_items_is_a_crowd(seed):
    assert crowd_in(log(None, seed)) is None
    assert crowd_in(log(lambda rng: ITEMS - 1 - rng.choice(400, 15, False), seed)) is None
