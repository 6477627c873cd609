import numpy as np
import pytest

import llmrec
from llmrec.data.split import split
from llmrec.errors import DataError
from llmrec.experiments.lists import side_by_side


@pytest.mark.parametrize("kind", ["random", "time"])
def test_lists_belong_to_their_user_and_the_most_affected_comes_first(shop, tmp_path, kind):
    threat = "random:size=0.3,targets=1"
    given = {"models": "popularity", "threats": threat, "seeds": 1, "workers": 1, "split": kind}
    (name,) = llmrec.run(data=shop, out=tmp_path, **given).grid["data"]
    labels = {"data": name, "model": "popularity", "threat": threat, "defense": "none"}
    first = side_by_side(tmp_path, labels)
    assert [first.lists[side]["target"][:3].sum() for side in first.lists] == [0, 1]
    train = split(shop, kind, 0).train
    assert first.users == np.count_nonzero(train.lengths)
    for user in np.argsort(-train.lengths)[:5].tolist():
        found = side_by_side(tmp_path, labels, shop.user_ids[user])
        assert not set(found.lists["clean"]["item"]) & set(
            shop.item_ids[train.seen[[user]].indices]
        )
        assert side_by_side(tmp_path, labels, found.place).user == found.user
    with pytest.raises(DataError, match="no list"):
        side_by_side(tmp_path, labels, "nobody")


def test_an_observer_sees_each_validation(grid):
    seen = []
    llmrec.run(**grid | {"seeds": 1, "threats": None, "defenses": None}, observe=seen.append)
    clean = [each for each in seen if ", clean," in each.job]
    assert [each.epochs for each in clean] == [5, 10, 15, 20]
    assert clean[-1].loss < clean[0].loss
    assert clean[-1].score > 0
