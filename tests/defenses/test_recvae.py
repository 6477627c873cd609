import copy

import torch

from llmrec.defenses.self_supervised.recvae import CompositePrior


def same(first, second):
    return all(map(torch.equal, first.parameters(), second.parameters()))


def test_the_halves_train_in_turn_and_the_old_encoder_is_renewed_between(trainer):
    made, defense = trainer("vae:dim=4,width=8"), CompositePrior()
    defense.pretrain(made)
    network, made.active, made.epoch = made.network, [defense], 0
    start = copy.deepcopy(network)
    made.run(2)
    assert same(network.decoder, start.decoder)
    assert same(defense.old, start.encoder)
    made.run(1)
    assert same(defense.old, network.encoder)
    assert not same(network.encoder, start.encoder)
    made.run(1)
    assert same(defense.old, network.encoder)
    assert not same(network.decoder, start.decoder)


def test_a_code_near_the_old_encoders_is_likelier_than_under_the_plain_prior(one_pass):
    (made, forward), defense = one_pass("vae:dim=4,width=8"), CompositePrior()
    made.network.encoder.moments.bias.data[:4] = 5
    defense.pretrain(made)
    forward = made.network.forward(forward.batch)
    assert (defense.wrap_loss(forward.losses, forward, made) < forward.losses).all()
