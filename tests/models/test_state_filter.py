import numpy as np
import torch


def test_a_state_depends_on_earlier_items_and_on_waits_but_not_on_padding(built):
    model = built("state-filter:dim=8,length=4")
    batch = model.read(np.array([0])).giving(present=torch.tensor([[0, 1, 1, 1]]) > 0)

    def counts(name, place):
        changed = batch.giving(**{name: (batch.given[name] - 1 * (torch.arange(4) == place)).abs()})
        return not torch.equal(model.queries(batch), model.queries(changed))

    assert [counts(name, place) for name in ("items", "hours") for place in (0, 1)] == [
        False,
        True,
    ] * 2
