import numpy as np

from llmrec.models.solved.user_knn import UserKnn


def test_the_nearest_users_vote_with_their_similarity(baskets):
    model = UserKnn(neighbors=2, shrink=1)
    model.fit(baskets, None)
    # User 3 shares an item with each of the others. User 1 has the most items, so is cut.
    vote = 1 / (2 + 1)
    np.testing.assert_allclose(
        model.scores(np.array([2])), [[vote, vote, 0, vote, vote]], atol=1e-6
    )
    # User 2's neighbours are users 1 and 3.
    near = 2 / (6**0.5 + 1)
    votes = [near + vote, near, near, vote, 0]
    np.testing.assert_allclose(model.scores(np.array([1])), [votes], atol=1e-6)
