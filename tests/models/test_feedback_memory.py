import numpy as np
import torch


def test_the_memory_changes_in_training_only_and_behaviours_are_read(built, parts):
    model = built("feedback-memory:dim=8")
    batch = model.pose(np.arange(20), np.random.default_rng(0))
    for training in (False, True):
        before = model.memory
        model.train(training).forward(batch)
        assert torch.equal(before, model.memory) != training
    kinds = dict(zip(parts.train.sequences["behavior"], model.past.columns["kinds"], strict=True))
    assert kinds == {"view": 0, "purchase": 2, "dislike": 3}
    unmarked = batch.giving(kinds=batch.given["kinds"] * 0)
    assert not torch.equal(*(model.eval().rescore(b, b.positives) for b in (batch, unmarked)))
