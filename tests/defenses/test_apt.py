import numpy as np
import pytest
import torch
from torch.nn.functional import softplus
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import llmrec
from llmrec.data.synthetic import synthetic
from llmrec.defenses.adversarial import apt
from llmrec.defenses.adversarial.apt import draw_profiles, influences, risk_direction
from llmrec.errors import IncompatibleError
from llmrec.models.graph import user_item_graph
from llmrec.models.lightgcn import LightGCN
from llmrec.models.mf import MatrixFactorization
from llmrec.training.hessian import gradient, hessian
from llmrec.training.samples import Samples
from llmrec.training.trainer import Trainer

SHORT = "mf:dim=8,lr=0.02,epochs=10"
DAMPING = 5


class Tiny:
    """A float64 network, whose losses are functions of one vector of parameters."""

    def __init__(self, kind):
        self.data = synthetic(users=20, items=48, seed=0)
        self.network = kind(dim=2, l2=0.1)
        self.network.build(self.data)
        self.network.double().native = False
        self.network.graph = user_item_graph(self.data).double()
        self.parameters = list(self.network.parameters())
        rng = np.random.default_rng(0)
        self.start = torch.tensor(rng.normal(size=len(parameters_to_vector(self.parameters))))
        samples = Samples(self.data, self.network.config, "cpu")
        self.batches = [next(samples.epoch(rng)) for _ in range(2)]
        self.move(self.start)

    def move(self, point):
        vector_to_parameters(point.clone(), self.parameters)

    def risk(self, point):
        self.move(point)
        return torch.cat([self.network.forward(batch).losses for batch in self.batches]).mean()

    def objective(self, point):
        self.move(point)
        forward = self.network.forward(self.batches[0])
        return forward.losses.mean() + forward.penalty

    def slope(self, function, point):
        return gradient(function(point), self.parameters)

    def direction(self):
        self.move(self.start)
        return risk_direction(self.network, self.batches, DAMPING, 100)

    def differences(self):
        """The Hessian by central differences of the gradient, and the damping."""
        steps = 1e-5 * torch.eye(len(self.start), dtype=torch.float64)
        ends = [
            torch.stack([self.slope(self.objective, point) for point in self.start + each])
            for each in (steps, -steps)
        ]
        matrix, g = (ends[0] - ends[1]) / 2e-5, self.slope(self.risk, self.start)
        return matrix, DAMPING * (matrix @ g).norm() / g.norm()


@pytest.fixture(scope="module", params=[MatrixFactorization, LightGCN])
def tiny(request):
    tiny = Tiny(request.param)
    tiny.matrix, tiny.damping = tiny.differences()
    return tiny


def test_hessian_products_match_finite_differences(tiny):
    product = hessian(tiny.objective(tiny.start), tiny.parameters)
    torch.testing.assert_close(product(tiny.start), tiny.matrix @ tiny.start, atol=1e-9, rtol=1e-6)


def test_v_matches_a_direct_damped_solve(tiny):
    damped = tiny.matrix + tiny.damping * torch.eye(len(tiny.start))
    direct = torch.linalg.solve(damped, tiny.slope(tiny.risk, tiny.start))
    torch.testing.assert_close(tiny.direction(), direct, atol=1e-7, rtol=1e-5)


def test_influence_is_the_change_in_risk_after_training_on_the_item(tiny):
    """The objective is tilted so that the start is its minimum, and damped towards the start."""
    users, tilt = torch.tensor([3, 11]), tiny.slope(tiny.objective, tiny.start)
    inverse = (tiny.matrix + tiny.damping * torch.eye(len(tilt))).inverse()

    def retrained_risk(item, weight):
        def total(point):
            objective = tiny.objective(point)
            vectors, items = tiny.network.outputs()
            return (
                objective + weight * softplus(vectors[users] @ (items.mean(0) - items[item])).sum()
            )

        point = tiny.start
        for _ in range(4):
            slope = tiny.slope(total, point) - tilt + tiny.damping * (point - tiny.start)
            point = point - inverse @ slope
        return tiny.risk(point).item()

    found = influences(tiny.network, users, tiny.data.n_items, tiny.direction())
    for item in (int(found.argmin()), int(found.argmax()), 5):
        change = (retrained_risk(item, 1e-6) - retrained_risk(item, -1e-6)) / 2e-6
        assert found[item].item() == pytest.approx(change, rel=1e-4)


def test_items_are_drawn_by_their_scaled_influence():
    influence, rng = np.array([-5.0, 2.0, -3.0, 0.0, -1.0]), np.random.default_rng(0)
    shares = np.bincount(draw_profiles(influence, 4000, 1, 2, rng).ravel()) / 4000
    odds = np.array([np.e**2, 0, np.e, 0, 1])
    np.testing.assert_allclose(shares, odds / odds.sum(), atol=0.025)
    assert draw_profiles(influence, 2, 9, 2, rng).tolist() == [[0, 2, 4]] * 2
    assert draw_profiles(np.ones(3), 2, 9, 2, rng).shape == (2, 0)


def test_each_refresh_trains_as_many_users_on_items_of_negative_influence(fit, parts, monkeypatch):
    found, trained, real, run = [], [], parts.train.n_users, Trainer.run

    def watched_influences(*arguments):
        found.append(influences(*arguments))
        assert (parts.train.lengths[arguments[1]] == np.sort(parts.train.lengths)[:10]).all()
        return found[-1]

    def watched_run(trainer, epochs):
        assert trainer.network.native
        if trainer.data.n_users > real:
            trained.append(trainer.data.seen[real:].toarray())
        return run(trainer, epochs)

    monkeypatch.setattr(apt, "influences", watched_influences)
    monkeypatch.setattr(Trainer, "run", watched_run)
    fit(f"apt:size={50 / real},length=6,epochs=5,refresh=2", SHORT)
    assert len(trained) == 3
    for influence, profiles in zip(found, trained, strict=True):
        assert profiles.sum(axis=1).tolist() == [6] * 50
        assert (influence[profiles.any(axis=0)] < 0).all()
    assert not np.array_equal(trained[0], trained[1])


def test_no_added_users_is_the_baseline(fit):
    plain, defended = (fit(name, SHORT)[0].items.weight for name in ("none", "apt:size=0"))
    assert torch.equal(plain, defended)


@pytest.mark.parametrize("model", ["mf:dim=16,lr=0.01,epochs=60", "lightgcn:dim=16,epochs=40"])
def test_accuracy_holds(fit, context, model):
    plain, defended = (context().validate(fit(name, model)[0]) for name in ("none", "apt"))
    assert defended > 0.9 * plain


@pytest.mark.parametrize(
    ("model", "defense"),
    [
        (SHORT, "apt+pld:temperature=1"),
        (SHORT, "radaboost:rounds=5+apt"),
        (SHORT, "apr:eps=0.1+apt"),
        ("lightgcn:dim=256,epochs=2", "apt"),  # longer than the catalogue: saved as its state
    ],
)
def test_a_saved_model_has_the_real_users_alone(shop, tmp_path, model, defense):
    served = llmrec.fit(shop, model, defense, out=tmp_path / "model")
    assert len(served.model.users.weight) == served.summary.users == shop.n_users
    assert served.summary.trained + served.summary.held_out <= len(shop)
    assert llmrec.load_model(tmp_path / "model").recommend().equals(served.recommend())


def test_it_is_refused_where_scores_are_not_dot_products(fit):
    with pytest.raises(IncompatibleError, match="dot product"):
        fit("apt", "ncf")
