from dataclasses import replace

import polars as pl
import pytest
import torch

from llmrec.errors import IncompatibleError


def linked(data, *pairs):
    links = pl.DataFrame(list(pairs), ["user", "other"], orient="row")
    return replace(data, side=replace(data.side, links=links))


def test_a_follower_hears_the_mean_of_those_whom_they_follow(built, parts):
    a, b, c = parts.train.user_ids[:3]
    model = built("social-gcn:dim=4,hops=1", linked(parts.train, (a, b), (a, c), (a, a), (b, "?")))
    plain = model.smoothed(model.inputs())
    torch.testing.assert_close(model.nodes()[0], plain[0] + 0.5 * plain[1:3].mean(dim=0))
    torch.testing.assert_close(model.nodes()[1:], plain[1:])
    with pytest.raises(IncompatibleError, match="links' ids"):
        model.check(linked(parts.train, ("x", "y")))
