import numpy as np

from llmrec.threats.optimized.dp import DeepPoison, take


def test_each_group_of_fakes_raises_exposure(learned):
    progress, _ = learned(DeepPoison, rounds=3)
    assert (np.diff(progress) > 0).all()
    assert progress[-1] > 1.3 * progress[0]


def test_the_poisoned_model_is_what_helps(learned, monkeypatch):
    trained = learned(DeepPoison)[0][-1]
    monkeypatch.setattr("llmrec.threats.optimized.dp.STEPS", 0)
    assert trained > 1.1 * learned(DeepPoison)[0][-1]


def test_decay_spreads_the_fillers():
    def distinct(decay):
        freshness = np.ones(20)
        return len(
            {i for _ in range(6) for i in take(np.linspace(1, 0.5, 20), freshness, 3, decay)}
        )

    assert distinct(1) == 3 < 10 < distinct(0.8)
