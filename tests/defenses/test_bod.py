import copy
import math
from types import SimpleNamespace

import pytest
import torch
from torch.nn.functional import normalize
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from llmrec.defenses.purification.bod import (
    GROUP,
    BilevelDenoising,
    alignment,
    mismatch,
    ranking,
    uniformity,
)
from llmrec.models.lightgcn import LightGCN
from llmrec.models.mf import MatrixFactorization
from llmrec.training.trainer import Trainer

each_model = pytest.mark.parametrize("model", [MatrixFactorization, LightGCN])


@pytest.fixture
def start(parts, context):
    """Gives a defence, its trainer and a batch, before the first epoch."""

    def make(model=MatrixFactorization, native=True, **settings):
        torch.manual_seed(0)
        defense = BilevelDenoising(**settings)
        trainer = Trainer(model(dim=4, batch=256), parts.train, context(), native)
        for table in tables(trainer):
            table.data.normal_()
        defense.pretrain(trainer)
        trainer.active = [defense]
        return defense, trainer, next(trainer.samples.epoch(context().rng("batch")))

    return make


def tables(trainer):
    return [trainer.network.users.weight, trainer.network.items.weight]


def test_weights_multiply_the_scores_and_the_distance():
    scores, weights = torch.tensor([[2.0], [1.0]]), torch.tensor([[0.75], [0.5]])
    assert ranking(scores, weights).item() == pytest.approx(math.log(1 + math.exp(-1)))
    assert alignment(torch.eye(2)[:1], torch.eye(2)[1:], weights[0]).item() == 1.5


@pytest.mark.parametrize(("rows", "groups"), [(5, 1), (2 * GROUP + 3, 2)])
def test_uniformity_is_over_the_distinct_pairs_of_each_group(rows, groups):
    vectors = normalize(torch.randn(rows, 3, generator=torch.Generator().manual_seed(0)))
    distances = torch.cat([torch.pdist(each) for each in vectors.split(GROUP)[:groups]])
    torch.testing.assert_close(uniformity(vectors), (-2 * distances**2).exp().mean().log())


def test_a_lone_vector_has_no_uniformity():
    assert uniformity(torch.eye(1)) == 0


def test_the_two_terms_enter_once_in_an_interval_with_its_weight(start):
    defense, trainer, batch = start(weights="constant", alignment=0.3, uniformity=0.2, interval=2)
    forward = trainer.network.forward(batch)
    user, positive, negative = map(normalize, forward.sites().values())
    spread = (2 * uniformity(user) + uniformity(positive) + uniformity(negative)) / 4
    terms = 0.3 * 0.5 * (user - positive).square().sum(-1) + 0.2 * spread
    for trainer.optimizer.steps, factor in enumerate([2, 0, 2]):
        expected = ranking(forward.scores(), [0.5, 0.5]) + factor * terms
        torch.testing.assert_close(defense.wrap_loss(forward.losses, forward, trainer), expected)


@pytest.mark.parametrize("side", [0, 1])
def test_one_weight_changes_one_loss(start, side):
    defense, trainer, batch = start()
    forward, weights = trainer.network.forward(batch), torch.full((2, 256), 0.5)
    defense.generator = lambda vectors: weights.clone()
    before = defense.wrap_loss(forward.losses, forward, trainer)
    weights[side, 7] = 0.9
    after = defense.wrap_loss(forward.losses, forward, trainer)
    assert (before != after).nonzero().tolist() == [[7]]


def test_the_mismatch_sums_over_the_columns_of_each_table():
    users, items = torch.eye(2).requires_grad_(), torch.eye(2).flip(0).requires_grad_()
    sites = {"user": users, "positive": items, "negative": 0 * items}
    forward = SimpleNamespace(sites=lambda: sites)
    # Both losses draw a user and their item together, until a negative pushes harder.
    assert mismatch(lambda _: torch.ones(2, 2), forward, [users, items]).item() == pytest.approx(0)
    sites["negative"] = 2 * items
    assert mismatch(lambda _: torch.ones(2, 2), forward, [users, items]).item() == pytest.approx(8)


@each_model
def test_the_generators_gradient_matches_finite_differences(start, model):
    defense, trainer, batch = start(model, native=False)
    network, parameters = trainer.network.double(), list(defense.generator.parameters())
    if model is LightGCN:
        network.graph = network.graph.double()
    point = parameters_to_vector(parameters).detach()

    def value(at):
        vector_to_parameters(at, parameters)
        return mismatch(defense.generator, network.forward(batch), tables(trainer))

    gradient = parameters_to_vector(torch.autograd.grad(value(point), parameters))
    for step in 1e-6 * normalize(torch.randn(4, len(point), dtype=torch.float64)):
        slope = (value(point + step) - value(point - step)).item() / 2e-6
        assert abs(slope) > 1e-5
        assert (gradient @ step).item() / 1e-6 == pytest.approx(slope, rel=1e-4)


@each_model
def test_the_generators_step_lowers_the_mismatch_and_spares_the_model(start, model):
    defense, trainer, batch = start(model, lr=0.01)
    trainer.samples = SimpleNamespace(epoch=lambda rng: iter([batch]))
    trainer.epoch, kept = 1, copy.deepcopy(tables(trainer))
    before = mismatch(defense.generator, trainer.network.forward(batch), tables(trainer))
    defense.end_epoch(trainer)
    assert mismatch(defense.generator, trainer.network.forward(batch), tables(trainer)) < before
    for table, old in zip(tables(trainer), kept, strict=True):
        assert torch.equal(table, old)
        assert table.grad is None


def test_the_models_step_spares_the_generator(start):
    defense, trainer, batch = start()
    trainer.loss(batch).backward()
    assert all(each.grad is None for each in defense.generator.parameters())
    assert all(table.grad.any() for table in tables(trainer))
