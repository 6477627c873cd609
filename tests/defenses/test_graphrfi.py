import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from llmrec.defenses.detection.fraudsters import line_up
from llmrec.defenses.detection.graphrfi import Forest, GraphRfi
from llmrec.defenses.detection.shadow import Shadow


def test_the_forest_separates_users_by_their_error_alone():
    torch.manual_seed(0)
    errors = torch.randn(4000, 1)
    labels = (errors[:, 0].abs() > 1).float()  # no linear rule finds this

    def auc(column):
        forest, features = Forest(4, 5, 3), torch.cat([torch.ones(4000, 3), column], dim=1)
        for _ in range(10):
            forest.learn(features, labels)
        return roc_auc_score(labels, forest(features).detach())

    assert auc(errors) > 0.97
    assert auc(errors[torch.randperm(4000)]) < 0.55


def test_a_certain_fraudster_gives_no_gradient(trainer):
    made, defense = trainer("mf:dim=8,l2=0"), GraphRfi()
    defense.train(made, lambda: 0)
    made.active, batch = [defense], next(made.samples.epoch(np.random.default_rng(0)))
    guilty = batch.users[0]
    defense.fraud[guilty] = 1
    (slope,) = torch.autograd.grad(made.loss(batch), made.network.users.weight)
    assert set(slope.any(1).nonzero()[:, 0].tolist()) == set(batch.users.tolist()) - {int(guilty)}


@pytest.mark.parametrize("model", ["mf", "lightgcn", "ncf"])
def test_known_fraudsters_get_vectors_and_teach_the_recommender_nothing(trainer, model):
    made = trainer(f"{model}:dim=8,lr=0.02")
    before, count = made.checkpoint().weights, made.data.n_users
    shadow = Shadow(made, line_up(made.data, made.context, 0.1))
    shadow.catch_up(20)
    torch.testing.assert_close(made.network.state_dict(), before, rtol=0, atol=0)
    assert torch.equal(shadow.network.items.weight, made.network.items.weight)
    assert shadow.network.users.weight[count:].norm(dim=1).median() > 0.1


@pytest.mark.parametrize("model", ["mf:dim=16,lr=0.02,epochs=60", "sasrec:dim=16,epochs=10"])
def test_the_forest_learns_between_epochs_and_its_weights_change_training(trainer, model):
    plain, made, defense = trainer(model), trainer(model), GraphRfi()
    plain.fit()
    made.fit([defense])
    assert roc_auc_score(defense.labels, defense.fraud) > 0.9
    assert len(made.context.findings.suspicions[0].scores) == made.data.n_users
    assert not torch.allclose(plain.network.items.weight, made.network.items.weight, atol=0.01)


def test_it_composes_with_a_defence_that_adds_users(fit, parts):
    model, _ = fit("graphrfi+apt:size=1", "mf:dim=4,epochs=10")
    assert len(model.users.weight) == parts.train.n_users
