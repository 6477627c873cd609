import numpy as np
import polars as pl
import pytest

from llmrec.data import Dataset
from llmrec.errors import IncompatibleError, TrainingError
from llmrec.models.solved.ease import Ease


def test_each_item_is_a_ridge_regression_on_the_others(shop):
    model, events = Ease(l2=5), shop.seen.toarray().astype(float)
    model.fit(shop, None)
    scores = model.scores(np.arange(shop.n_users))
    for item in range(0, shop.n_items, 17):
        others = np.delete(events, item, axis=1)
        gram = others.T @ others + 5 * np.eye(shop.n_items - 1)
        weights = np.linalg.solve(gram, others.T @ events[:, item])
        np.testing.assert_allclose(scores[:, item], others @ weights, atol=1e-4)


def test_a_large_catalogue_is_refused_before_any_work():
    ids = pl.int_range(200_000, eager=True).cast(str)
    data = Dataset.from_ids("large", pl.DataFrame({"user": ids, "item": ids}))
    with pytest.raises(IncompatibleError, match=r"320 GB for 200,000 items.*item-knn.*max_gb=320"):
        Ease().fit(data, None)


def test_a_penalty_too_small_to_solve_with_is_named():
    twins = Dataset.from_ids("twins", pl.DataFrame({"user": ["1", "1"], "item": ["a", "b"]}))
    with pytest.raises(TrainingError, match="Raise l2"):
        Ease(l2=1e-12).fit(twins, None)
