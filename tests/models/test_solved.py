import numpy as np
import pytest

from llmrec.models.base import Context
from llmrec.models.solved.als import Als
from llmrec.registry.choice import choose
from llmrec.training.fit import fit_model


class Echo(Als):
    """Its solution is its settings."""

    def solve(self, data, context, config):
        return {"at": np.array([config.l2, config.alpha])}


def peaked(*peak):
    return Context(0, lambda model: -np.abs(np.log(model.state()["at"] / peak)).sum())


@pytest.mark.parametrize(("l2", "alpha"), [(30, 10), (1, 300), (1000, 0.3), (100, 1)])
def test_it_climbs_to_the_best_settings_and_keeps_their_solution(l2, alpha):
    model, context = Echo(), peaked(l2, alpha)
    model.fit(None, context)
    assert context.findings.chosen == {"als.l2": l2, "als.alpha": alpha}
    assert model.state()["at"].tolist() == [l2, alpha]


def test_a_given_setting_is_left_alone():
    model, context = Echo(l2=7), peaked(100, 1)
    model.fit(None, context)
    assert context.findings.chosen == {"als.alpha": 1}
    assert model.state()["at"].tolist() == [7, 1]


@pytest.mark.parametrize("name", ["als", "ease", "item-knn", "user-knn"])
def test_the_defaults_learn_tastes_that_popularity_cannot(name, parts, context):
    found, popularity = (
        context().validate(
            fit_model(choose(each, "model"), choose("none", "defense"), parts.train, context())
        )
        for each in (name, "popularity")
    )
    assert found > 1.3 * popularity
