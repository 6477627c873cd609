import numpy as np

from llmrec.defenses.self_supervised.augmentations import Runs, insert, substitute
from llmrec.defenses.self_supervised.coserec import RobustAugmentation, companions


def test_partners_stay_in_their_cluster_and_an_insertion_keeps_the_original(dense):
    partners = companions(dense(np.kron(np.eye(2), np.ones((3, 4)))))[0][:, 0]
    assert (partners // 4).tolist() == [0] * 4 + [1] * 4
    assert (partners != np.arange(8)).all()
    runs, rng = Runs(np.arange(8), np.array([4, 4])), np.random.default_rng(0)
    assert (substitute(runs, 0.5, partners, rng).items != runs.items).sum() == 4
    longer = insert(runs, 0.5, np.arange(8) + 100, 50, rng)
    assert longer.lengths.tolist() == [6, 6]
    assert longer.items[longer.items < 100].tolist() == list(range(8))
    assert (np.diff(longer.items)[longer.items[:-1] >= 100] == -100).all()
    assert insert(runs, 1, partners, 5, rng).items[[4, 9]].tolist() == [3, 7]


def test_short_histories_are_not_cropped_and_vectors_name_partners_later(trainer):
    made, defense = trainer("sasrec:dim=8"), RobustAugmentation(warmup=4)
    defense.pretrain(made)
    choices = defense.choices(Runs(None, np.tile([4, 5], 100)))
    assert (choices[:, ::2].max(), choices[:, 1::2].max()) == (2, 4)
    before, made.epoch = defense.partners, 4
    defense.end_epoch(made)
    assert 0 < (before != defense.partners).mean() < 1
