import numpy as np
import pytest
from scipy.sparse import csr_array

from llmrec.models.solved.ease import Ease
from llmrec.models.solved.item_knn import ItemKnn
from llmrec.models.solved.user_knn import UserKnn


@pytest.mark.parametrize("kind", [Ease, ItemKnn, UserKnn])
def test_a_user_without_events_gets_the_popular_items(kind, idle, context):
    model = kind()
    model.fit(idle, context())
    popular = np.argsort(-idle.popularity, kind="stable")[:20]
    assert np.array_equal(model.top_k(np.array([0]), 20, idle.seen[[0]]), [popular])


def test_items_with_no_vote_follow_by_popularity(baskets):
    model = UserKnn(neighbors=1, shrink=0)
    model.fit(baskets, None)
    # User 3's one neighbour gives a and b. Then d, with two users, comes before c and e.
    assert model.top_k(np.array([2]), 5, csr_array((1, 5))).tolist() == [[0, 1, 3, 2, 4]]
