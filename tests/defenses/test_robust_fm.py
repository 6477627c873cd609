import itertools

import numpy as np
import polars as pl
import pytest
import torch

from llmrec.data.features import Instances, from_rows, one_hot
from llmrec.defenses.certified.robust_fm import RobustFM
from llmrec.models.network import Batch
from llmrec.training.classifier import Classifier

MODEL = "fm:dim=8,epochs=20,lr=0.02"


@pytest.mark.parametrize("change", ["flip", "replace"])
def test_the_loss_is_that_of_the_worst_change_against_the_label(change):
    rng = np.random.default_rng(0)
    features, codes = one_hot(pl.DataFrame(rng.integers(3, size=(40, 3)), ["user", "a", "b"]))
    labels, model, rows = rng.random(40) < 0.5, Classifier(dim=3), torch.arange(40)
    model.prepare(features)
    model.table.weight.data = torch.from_numpy(rng.normal(size=(9, 4))).float()
    model.training_instances = Instances(features, from_rows(codes, 9), labels, None)
    defense, forward = RobustFM(budget=2, nodes=1000), model.forward(Batch(*[rows] * 4))
    defense.changes = features.changes(change=change)

    X, (_, w, V) = model.training_instances.matrix.toarray(), model.weights()
    others = np.array(list(itertools.product((0, 1), repeat=9)))
    moved = X[:, None] != others
    allowed = ~moved[..., :3].any(-1)
    whole = (others.reshape(-1, 3, 3).sum(-1) == 1).all(-1)
    allowed &= moved.sum(-1) <= 2 if change == "flip" else whole
    scores = others @ w + np.einsum("ni,ij,nj->n", others, np.triu(V @ V.T, 1), others)
    worst = np.where(allowed, np.logaddexp(0, np.where(labels[:, None], -scores, scores)), 0).max(1)
    found = defense.wrap_loss(forward.losses, forward, None).detach()
    np.testing.assert_allclose(found, worst, rtol=1e-4)


def test_a_recommender_leans_less_on_the_history(fit):
    def reach(model):
        history = model.features.select(["history"])
        return np.linalg.norm(model.weights().V[history], axis=1).max()

    assert reach(fit("robust-fm", MODEL)[0]) < reach(fit("none", MODEL)[0]) / 2


def test_no_budget_is_the_plain_model(fit):
    plain, idle = (fit(each, MODEL)[0].weights().V for each in ("none", "robust-fm:budget=0"))
    np.testing.assert_array_equal(plain, idle)
