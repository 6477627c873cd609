import numpy as np
import torch

from llmrec.defenses.adversarial.spare_users import spare_users
from llmrec.models.mf import MatrixFactorization
from llmrec.training.trainer import Trainer


def test_the_real_rows_come_back_as_they_were_if_nothing_is_trained(parts, context):
    trainer = Trainer(MatrixFactorization(dim=4), parts.train, context())
    trainer.run(1)
    before = trainer.checkpoint()
    with spare_users(trainer, 3):
        assert len(trainer.network.users.weight) == parts.train.n_users + 3
    after = trainer.checkpoint()
    torch.testing.assert_close(after.weights, before.weights, rtol=0, atol=0)
    torch.testing.assert_close(after.moments, before.moments, rtol=0, atol=0)
    assert after.steps == before.steps
    assert trainer.data is parts.train


def test_profiles_replace_the_last_ones_and_are_trained_on(parts, context):
    real = parts.train
    trainer = Trainer(MatrixFactorization(dim=4, lr=0.05), real, context())
    with spare_users(trainer, 2) as give:
        give(np.array([[1, 2, 3], [4, 5, 6]]))
        give(np.array([[7], [9]]))
        assert trainer.data.matrix[real.n_users :].indices.tolist() == [7, 9]
        assert trainer.data.pairs.head(real.pairs.height).equals(real.pairs)
        assert trainer.data.events["row"].is_unique().all()
        trainer.run(20)
        scores = trainer.network.outputs()[0][-2:] @ trainer.network.outputs()[1].T
        assert scores[0, 7] > scores[0].quantile(0.95)
