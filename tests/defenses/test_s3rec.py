from dataclasses import replace

import numpy as np
import polars as pl
import torch
from torch.nn.functional import normalize

from llmrec.data import SideData
from llmrec.data.attributes import attributes
from llmrec.defenses.self_supervised.s3rec import WEIGHTS, S3Rec, Tasks

MODEL = "sasrec:dim=16,epochs=2,dropout=0.1"


def with_groups(data, groups):
    items = pl.DataFrame({"item": data.item_ids, "group": groups})
    return replace(data, side=SideData(items=items))


def test_attributes_are_the_shared_values_of_any_column_however_they_are_listed(tours):
    genres = ["Drama|Comedy", '[["comedy", "War"]]', "['Drama']; Sci-Fi", None]
    table = {"item": tours.item_ids[:4], "title": "same", "genres": genres, "year": [1, 2, 3, 3]}
    found = attributes(replace(tours, side=SideData(items=pl.DataFrame(table))))[0]
    assert sorted(np.flatnonzero(each).tolist() for each in found.toarray().T) == [
        [0, 1],
        [0, 2],
        [2, 3],
    ]


def test_pretraining_looks_both_ways_and_draws_items_of_one_attribute_together(parts, trainer):
    groups = np.random.default_rng(0).integers(4, size=parts.train.n_items)
    alike = torch.from_numpy(groups[:, None] == groups).fill_diagonal_(False)

    def closeness(labels):
        made = trainer(MODEL, with_groups(parts.train, labels))
        directions = set()
        made.network.encoder.register_forward_pre_hook(lambda _, given: directions.add(given[2]))
        S3Rec(epochs=15).pretrain(made)
        assert directions == {False}
        assert made.network.causal
        vectors = normalize(made.network.items.weight[:-1].detach())
        cosines = vectors @ vectors.T
        return cosines[alike].mean() - cosines[~alike].mean()

    assert closeness(groups) > 0.1 + abs(closeness(np.roll(groups, 1)))


def test_each_task_trains_the_item_vectors(parts, trainer):
    made, rng = trainer(MODEL), np.random.default_rng(0)
    windows = made.samples.histories.windows(*next(made.samples.runs(rng)), "cpu")
    losses = Tasks(made.network, parts.train, 0.2)(windows, rng)
    for task in WEIGHTS:
        (slope,) = torch.autograd.grad(losses[task], made.network.items.weight, retain_graph=True)
        assert slope[:-1].norm() > 0.01


def test_training_starts_from_the_pretrained_weights(fit):
    plain, idle, active = (fit(d, MODEL)[0] for d in ("none", "s3rec:epochs=0", "s3rec"))
    assert torch.equal(plain.items.weight, idle.items.weight)
    assert plain.items.weight[-1].norm() < active.items.weight[-1].norm()  # the hidden item's
