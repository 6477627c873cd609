import numpy as np
import polars as pl
import pytest

from llmrec.data import Dataset
from llmrec.registry.choice import Choice, choose
from llmrec.threats.heuristic.clone import Clone
from llmrec.threats.optimized.surrogate import Surrogate
from llmrec.training.fit import fit_model


@pytest.fixture(scope="session")
def rated():
    """Item n has a mean rating near 1 + n % 5, and lower ids are more popular."""
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((400, 100)) < np.linspace(0.6, 0.05, 100))
    ratings = np.clip(1 + items % 5 + (items > 0) * rng.normal(0, 0.4, len(items)).round(), 1, 5)
    events = pl.DataFrame({"user": users.astype(str), "item": items.astype(str), "rating": ratings})
    return Dataset.from_ids("rated", events.with_columns(pl.col("item").str.zfill(2)))


@pytest.fixture
def fillers(rated):
    """The events that a threat plants, other than those on its targets."""

    def planted(threat):
        made = threat.perturb(rated, 0)
        return made.data.events.filter(made.planted).filter(~pl.col("item").is_in(made.targets))

    return planted


@pytest.fixture
def learned(shop):
    """Gives the objective of each of an attack's proposals, and its profiles."""

    def craft(kind, **settings):
        attack = kind(**{"size": 0.05, "dim": 8, "l2": 10, "targets": 1} | settings)
        profiles = attack.profiles(attack.brief(shop, 0))
        return np.array(attack.progress), profiles

    return craft


@pytest.fixture(scope="session")
def surrogate(shop):
    return Surrogate(Clone(size=0.02, targets=2).brief(shop, 0), 4, 10, rated=True)


@pytest.fixture
def evaded(context):
    """Gives a model, its scores before an evasion, the targets, and what the evasion recorded."""

    def run(threat, model, data, given=None):
        fitted = fit_model(choose(model, "model"), Choice("none"), data, given or context())
        before, targets = fitted.scores(np.arange(data.n_users)), threat.perturb(data, 0).targets
        return (
            fitted,
            before,
            targets,
            threat.evade(fitted, data, targets, np.random.default_rng(0)),
        )

    return run
