import torch
from torch.nn.functional import cross_entropy

from llmrec.defenses.self_supervised.dcl import debiased


def test_with_no_prior_it_is_the_softmax_and_a_prior_lowers_it_but_not_without_end():
    positive, negatives = torch.tensor([0.8]), torch.tensor([[0.5, 0.1, 0.6]])
    plain = cross_entropy(torch.cat([positive[None], negatives], 1), torch.tensor([0]))
    none, some, most = (debiased(positive, negatives, p)[0] for p in (0, 0.1, 0.9))
    torch.testing.assert_close(none, plain)
    assert none > some > most > 0
