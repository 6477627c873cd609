import torch

from llmrec.models.sequential.gru4rec import GRU4Rec


def test_each_window_is_read_by_the_recurrent_network_alone(states):
    model, windows = GRU4Rec(dim=4, layers=2), ([5], [1, 2, 3], [7, 8], [3, 2, 1])
    found = states(model, *windows)
    alone = [model.output(model.recurrent(2 * model.items.weight[each])[0]) for each in windows]
    torch.testing.assert_close(found, torch.cat(alone))
