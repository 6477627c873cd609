import numpy as np
import torch

from llmrec.defenses.purification.dicycle import CycleGate


def test_the_time_of_an_event_unlike_the_candidate_no_longer_counts(trainer):
    made = trainer("time-cycle:dim=8,length=3")
    network, candidate = made.network, torch.tensor([[0]])
    batch = network.read(np.array([0])).giving(items=torch.tensor([[1, 2, 3]]))
    network.items.weight.data[1:3] = network.items.weight.data[0] * torch.tensor([[-1], [1]])

    def counts(place):
        moved = batch.giving(hours=batch.given["hours"] - 500 * (torch.arange(3) == place))
        return not torch.equal(
            *(network.cycles(b, candidate, network.times(b)) for b in (batch, moved))
        )

    assert counts(0)
    CycleGate().pretrain(made)
    assert not counts(0)
    assert counts(1)
