import numpy as np
from scipy.sparse import csr_array

from llmrec.defenses.detection.classic.embedding import triples
from llmrec.defenses.detection.classic.prd import PairwiseRanking


def test_a_few_spammers_suffice_with_no_propagation():
    rng = np.random.default_rng(0)
    seen = rng.random((260, 60)) < 0.1
    seen[:, :6] &= rng.random((260, 6)) < 0.3
    seen[:5] = np.arange(60) < 6
    seen[:, 59] = True
    signs = np.array([1] * 4 + [0] * 56 + [-1] * 200)
    scores = PairwiseRanking(rounds=0).spam(csr_array(seen * 1.0), rng, signs)
    assert scores[4] > scores[5:].max()
    fakes, items, genuine = triples(csr_array(seen), signs, rng, co_rated=False)()
    assert (set(signs[fakes]), set(signs[genuine]), seen[fakes, items].all()) == ({1}, {-1}, True)
