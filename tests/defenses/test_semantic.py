from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from llmrec.data import SideData
from llmrec.defenses.detection.semantic import SHRINK, SemanticCoherence, coherence, worst_company
from llmrec.threats.heuristic.random import Random


@given(st.lists(st.lists(st.integers(0, 19), min_size=2, max_size=9, unique=True), min_size=1))
def test_coherence_is_that_of_a_plain_loop(histories):
    vectors = np.random.default_rng(0).normal(size=(20, 5)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    for items, found in zip(histories, coherence(vectors, pl.Series(histories)), strict=True):
        cosines = np.array([[vectors[a] @ vectors[b] for b in items if b != a] for a in items])
        near = np.sort(cosines.max(1))
        expected = len(items), cosines.mean(), near[0], near[len(items) // 2], near.mean(), near[-1]
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_company_leaves_out_oneself_and_the_campaigns_of_others():
    odds, campaigns = np.array([1.0, -1, 4, 2, 9]), np.array([-1, -1, 0, 0, 1])
    found = worst_company(pl.Series([[7]] * 5), odds, campaigns)
    np.testing.assert_allclose(
        found, np.array([-1, 1, 2, 4, 0]) / (np.array([1, 1, 3, 3, 2]) + SHRINK)
    )


def test_it_finds_fakes_by_what_titles_say_and_company_helps(script, shop, context):
    attacked = Random(size=0.1).perturb(shop, 0)

    def auc(titles, **settings):
        items = shop.side.items.select("item", title=titles)
        data = replace(attacked.data, side=SideData(items=items))
        scores = SemanticCoherence(**settings).detect(data, context()).scores
        return roc_auc_score(attacked.is_fake, scores)

    alone = auc("category", company=False)
    assert auc("category") > alone > 0.85
    assert auc(pl.lit("the same"), company=False) == pytest.approx(0.5, abs=0.15)


def test_a_user_with_one_title_is_unscored_and_kept(script, shop, context):
    events = shop.events.filter((pl.col("user") != 0) | pl.col("user").is_first_distinct())
    given = context()
    kept = SemanticCoherence().edit_data(shop.with_events(events), given)
    (found,) = given.findings.suspicions
    assert np.flatnonzero(np.isnan(found.scores)).tolist() == list(found.reasons) == [0]
    assert kept.lengths[0] == 1
