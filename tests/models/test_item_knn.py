import numpy as np

from llmrec.models.solved.item_knn import ItemKnn


def test_each_item_shares_one_vote_among_its_nearest(baskets):
    model = ItemKnn(neighbors=2, shrink=1)
    model.fit(baskets, None)
    ab, ac, bc = 2 / (6**0.5 + 1), 1 / (3**0.5 + 1), 1 / (2**0.5 + 1)
    # User 2 has a and b. The third neighbour of a, which is d, is cut.
    votes = [ab / (ab + bc), ab / (ab + ac), ac / (ab + ac) + bc / (ab + bc), 0, 0]
    np.testing.assert_allclose(model.scores(np.array([1])), [votes], atol=1e-6)
