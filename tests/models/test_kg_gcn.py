from dataclasses import replace

import polars as pl
import pytest
import torch

from llmrec.data.knowledge import item_facts
from llmrec.errors import IncompatibleError


def test_a_closed_triple_sends_nothing(built):
    model = built("kg-gcn:dim=8")
    gates = (model.facts.targets != 0) * 1.0
    described = model.described(gates)
    assert torch.equal(described[0], model.items.weight[0])
    assert not torch.equal(described[1], model.items.weight[1])
    model.heed.data.normal_(std=50)
    assert not torch.allclose(model.described(gates)[1], described[1])


def test_triples_count_in_both_directions_if_they_join_two_items(shop):
    a, b, c = shop.item_ids[:3]
    rows = [(a, "by", "x"), ("x", "made", b), (c, "by", "alone")]
    triples = pl.DataFrame(rows, ["head", "relation", "tail"], orient="row")
    data = replace(shop, side=replace(shop.side, triples=triples, entities=None))
    assert item_facts(data, 10).tolist() == [[0, 1], [0, 1], [0, 0]]
    with pytest.raises(IncompatibleError, match="joins two"):
        item_facts(replace(data, side=replace(data.side, triples=triples[1:])), 10)
