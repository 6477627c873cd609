import numpy as np
from scipy.sparse import csr_array

from llmrec.defenses.detection.classic.bayes_detector import BayesDetector


def test_spammers_outrank_genuine_users_who_gave_the_same_rating():
    ratings, signs = csr_array(np.full((40, 6), 5.0)), np.where(np.arange(40) < 10, 1, -1)

    def gap(ranking):
        detector = BayesDetector(ranking=ranking, epochs=150)
        vectors = detector.embed(ratings, csr_array((40, 40)), signs, np.random.default_rng(0))
        products = vectors["users"] @ vectors["items"].T
        return products[:10].mean() - products[10:].mean()

    assert gap(1) > 0.5 > 10 * abs(gap(0))
