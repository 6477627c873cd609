import numpy as np
import polars as pl
import pytest

from llmrec.data import Dataset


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
