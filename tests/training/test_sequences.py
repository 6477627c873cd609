from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from llmrec.data import Dataset
from llmrec.errors import DataError
from llmrec.models.sequential.sasrec import SASRec
from llmrec.training.sequences import SequenceSamples


def walks(lengths):
    """Items are numbered along each history, and no two users share one."""
    users = np.repeat(np.arange(len(lengths)), lengths)
    events = pl.DataFrame({"user": users, "item": [f"{n:04d}" for n in range(len(users))]})
    return replace(Dataset.from_ids("walks", events), ordered=True)


@given(st.lists(st.integers(1, 30), max_size=7), st.integers(1, 9), st.integers(1, 40))
def test_an_epoch_predicts_every_later_event_once_from_the_one_before(lengths, length, size):
    data = walks([2, 1, *lengths])
    samples = SequenceSamples(data, SASRec(length=length, batch=size), "cpu")
    rng, answers = np.random.default_rng(size), []
    for batch in samples.epoch(rng):
        assert batch.windows.lengths.max() <= length
        for each in (batch, samples.alternatives(batch, 3, rng).flat()):
            assert torch.equal(each.windows.items[each.places] + 1, each.positives)
            assert torch.equal(each.users[: len(batch.users)], batch.users)
            pairs = data.pairs[each.rows.numpy()].select("user", "item").to_numpy()
            np.testing.assert_array_equal(pairs.T, [each.users, each.positives])
        answers += batch.positives.tolist()
    later = data.events.filter(~pl.col("user").is_first_distinct())
    assert sorted(answers) == later["item"].to_list()


def test_sampling_users_keeps_each_users_latest_items():
    samples = SequenceSamples(walks([9, 3]), SASRec(length=4, sampling="users"), "cpu")
    (batch,) = samples.epoch(np.random.default_rng(0))
    assert sorted(batch.positives.tolist()) == [5, 6, 7, 8, 10, 11]


def test_histories_of_one_event_are_refused():
    with pytest.raises(DataError, match="two events"):
        SequenceSamples(walks([1, 1]), SASRec(), "cpu")
