from dataclasses import replace

import polars as pl
import pytest

from llmrec.data import SideData
from llmrec.threats.noise.link_noise import LinkNoise


@pytest.mark.parametrize("mutual", [True, False])
def test_new_links_are_added_and_are_mutual_if_the_true_ones_are(shop, mutual):
    ids = shop.user_ids
    links = pl.DataFrame({"user": ids, "other": ids.reverse() if mutual else ids.shuffle(seed=0)})
    noisy = (
        LinkNoise(rate=0.5).perturb(replace(shop, side=SideData(links=links)), 0).data.side.links
    )
    false = set(noisy.rows()) - set(links.rows())
    assert len(false) == len(noisy) - len(links) == 150
    assert all(a != b for a, b in false)
    assert all((b, a) in false for a, b in false) == mutual
