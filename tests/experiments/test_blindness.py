"""Defences never see who is fake, what is pushed, or the test data."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from llmrec.data import SideData
from llmrec.data.split import split
from llmrec.experiments.conceal import conceal
from llmrec.experiments.jobs import run_arm
from llmrec.experiments.plan import Arm, Fold
from llmrec.registry.catalogue import builtin_entries, methods
from llmrec.registry.choice import choose
from llmrec.threats.heuristic.bandwagon import Bandwagon

DEFENSES = [name for name, entry in builtin_entries().items() if entry["kind"] == "defense"]
SHORT = {"pore": "pore:samples=6"}
SHORT |= {"auto": "auto:families=[random,clone]", "lorec": "lorec:rounds=1"}
SHORT |= {name: f"{name}:epochs=6" for name in ("action-sequence", "bayes-detector", "cobafi")}


@pytest.mark.parametrize("name", DEFENSES)
def test_output_does_not_depend_on_the_ground_truth_or_the_test_data(parts, name, script):
    able = methods(name)[0]["models"]
    host = "mf" if "mf" in able else able[0]
    model = choose(f"{host}:dim=8,epochs={10 if host == 'mf' else 4},lr=0.02", "model")
    arm = Arm(Fold("", "random", 0), model, choose(SHORT.get(name, name), "defense"), 0, 1, "cpu")
    true = Bandwagon(size=0.1).perturb(parts.train, 0)
    false = replace(true, fakes=99, planted=~true.planted, targets=np.array([1, 2]))
    other_test = parts.test.with_events(parts.test.events.with_columns(pl.col("item").reverse()))

    first, second = run_arm(arm, parts, true), run_arm(arm, replace(parts, test=other_test), false)
    for output in {"lists", "score"} & first.arrays.keys():
        np.testing.assert_array_equal(first.arrays[output], second.arrays[output])
    assert first.record["chosen"] == second.record["chosen"]
    for graded in {"ndcg@20", "detector_auc"} & first.record.keys():
        assert first.record[graded] != second.record[graded]


def test_concealed_data_has_no_trace_of_who_was_added(shop):
    ids = pl.int_range(shop.n_users, eager=True).cast(pl.String)
    side = SideData(
        users=pl.DataFrame({"user": ids, "age": 30}),
        links=pl.DataFrame({"user": ids, "other": ids.reverse()}),
    )
    labels = pl.DataFrame({"user": ids, "label": 0})
    baskets = shop.events.with_columns(basket=pl.col("user").cast(pl.String))
    data = replace(shop, events=baskets, user_ids=ids, side=side, labels=labels)
    made = Bandwagon(size=0.5).perturb(split(data).train, 0)
    hidden, places = conceal(made.data, 0)

    assert hidden.labels is None
    assert hidden.reading is None
    assert (hidden.matrix[places] != made.data.matrix).nnz == 0
    fake = made.is_fake[places.argsort()]
    events = hidden.events.with_row_index().with_columns(pl.col("basket").cast(int))
    traces = events.group_by("user").agg(pl.col("index", "row", "basket").min()).sort("user")
    for trace in (*traces, hidden.user_ids.cast(int)):
        assert roc_auc_score(fake, trace) == pytest.approx(0.5, abs=0.1)
    assert hidden.side.users["user"].equals(hidden.user_ids, check_names=False)
    assert hidden.side.links["user"].equals(hidden.user_ids, check_names=False)
