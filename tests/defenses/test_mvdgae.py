import torch

from llmrec.defenses.self_supervised.mvdgae import MultiViewDenoising


def test_a_dropped_view_is_still_rebuilt_but_its_encoder_rests(one_pass):
    (made, forward), defense = one_pass("multi-view:dim=8"), MultiViewDenoising(drop=0.999)
    defense.pretrain(made)
    network, made.active = made.network.train(), [defense]
    loss = made.loss(defense.choose_samples(forward.batch, made))
    assert len(network.dropped) == 3
    for name, view in network.views.items():
        own = view.table.weight, defense.decoders[name].form
        encoder, decoder = torch.autograd.grad(loss, own, retain_graph=True, allow_unused=True)
        assert (encoder is None) == (name in network.dropped)
        assert decoder.any()
