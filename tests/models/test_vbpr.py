from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from llmrec.data import SideData
from llmrec.data.vectors import item_vectors
from llmrec.errors import DataError
from llmrec.registry.choice import Choice, choose
from llmrec.training.fit import fit_model


@pytest.mark.parametrize("source", ["file", "columns", "text"])
def test_features_place_an_item_that_nobody_has_met(parts, context, tmp_path, script, source):
    data, table = parts.train, parts.train.side.items
    tastes = data.item_ids.replace_strict(table["item"], table["category"])
    onehot = tastes.to_dummies()
    np.savez(
        tmp_path / "own.npz", items=data.item_ids.to_list()[::-1], features=onehot.to_numpy()[::-1]
    )
    items = onehot.with_columns(item=data.item_ids, title=tastes)
    cold = np.arange(0, data.n_items, 7)
    warm = data.with_events(data.events.filter(~pl.col("item").is_in(cold)))
    features = tmp_path / "own.npz" if source == "file" else source
    model = choose(f'vbpr:dim=8,epochs=60,features="{features}"', "model")
    fitted = fit_model(model, Choice("none"), replace(warm, side=SideData(items=items)), context())
    scores = fitted.scores(np.arange(data.n_users))[:, cold]
    fans = (warm.seen @ onehot.to_numpy().astype(int))[:, onehot.to_numpy().argmax(1)[cold]] >= 3
    assert scores[fans].mean() > scores[~fans].mean() + scores.std()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": [[1]]}, "numpy.savez"),
        ({"items": ["i0001"], "features": [1]}, "one row"),
        ({"items": ["i0001"], "features": [[np.inf]]}, "finite"),
        ({"items": ["other"], "features": [[1]]}, "No id"),
        ({"items": np.array(["i0001"], object), "features": [[1]]}, "allow_pickle"),
    ],
)
def test_a_bad_file_of_features_is_explained(shop, tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(DataError, match=message):
        item_vectors(shop, str(tmp_path / "bad.npz"))
