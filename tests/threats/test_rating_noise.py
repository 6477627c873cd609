import numpy as np

from llmrec.threats.noise.rating_noise import RatingNoise


def test_a_share_of_the_ratings_move_one_step(rated):
    made = RatingNoise(rate=0.3).perturb(rated, 0)
    moves = (made.data.events["rating"] - rated.events["rating"]).to_numpy()
    assert set(moves) == {-1, 0, 1}
    assert made.planted.sum() == round(0.3 * len(rated))
    np.testing.assert_array_equal(moves != 0, made.planted)
