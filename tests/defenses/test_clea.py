import copy

import torch

from llmrec.defenses.purification.clea import ContrastiveBaskets, parts


def test_each_candidate_parts_the_history_in_its_own_way(one_pass):
    made, forward = one_pass("basket-gru:dim=8")
    network, batch = made.network, forward.batch
    network.temperature.fill_(1)
    for layer in network.gate:
        layer.weight.data.normal_(std=30)
    relevant, rest = (each > 0 for each in parts(network.relevance(batch, batch.negatives)))
    assert (relevant ^ rest).all()
    assert (relevant[:, 0] != relevant[:, 1]).any()
    whole, ones = (
        network.from_part(batch, batch.negatives, w) for w in (1.0, 1.0 * (relevant | rest))
    )
    torch.testing.assert_close(whole, ones)
    assert not torch.allclose(whole, network.rescore(batch, batch.negatives))


def test_the_gate_and_the_rest_train_in_turn(trainer):
    made = trainer("basket-gru:dim=8")
    network, made.active, made.epoch = made.network, [ContrastiveBaskets()], 0
    network.temperature.fill_(2)
    for gate_moves in (True, False):
        before = copy.deepcopy(network.state_dict())
        made.run(1)
        assert torch.equal(before["gate.0.weight"], network.gate[0].weight) != gate_moves
        assert torch.equal(before["items.weight"], network.items.weight) == gate_moves
