import torch

from llmrec.defenses.self_supervised.ssd_icga import IndependentCascade, cascade, page_rank
from llmrec.models.graph import Edges

#: 1 and 2 follow 0, 3 follows 1, and 5 follows 4.
LINKS = Edges(torch.tensor([1, 2, 3, 5]), torch.tensor([0, 0, 1, 4]), (6, 6))


def test_a_link_fires_only_if_it_is_live_and_reached():
    def fired(*live):
        return cascade(LINKS, page_rank(LINKS).topk(1).indices, torch.tensor(live) > 0).tolist()

    assert fired(1, 1, 1, 1) == [True, True, True, False]
    assert fired(0, 1, 1, 1) == [False, True, False, False]
    assert not any(fired(0, 0, 0, 0))


def test_with_no_chance_of_firing_nothing_is_heard(trainer):
    made, defense = trainer("social-gcn:dim=8"), IndependentCascade()
    defense.pretrain(made)
    network = made.network
    for bias, silent in (20, False), (-20, True):
        defense.scorer.bias.data[:] = bias
        assert (
            torch.equal(torch.cat(network.outputs()), network.smoothed(network.inputs())) == silent
        )
