import polars as pl
import pytest

from llmrec.data import Dataset


@pytest.fixture(scope="session")
def baskets():
    """Four users of items a to e. The ratings, zero among them, must make no difference."""
    events = pl.DataFrame({"user": list("111223344"), "item": list("abcabadde")})
    return Dataset.from_ids("baskets", events.with_columns(rating=pl.int_range(9) % 5))


@pytest.fixture(scope="session")
def idle(parts):
    """The shop's training data, in which user 0 has no events."""
    return parts.train.with_events(parts.train.events.filter(pl.col("user") != 0))
