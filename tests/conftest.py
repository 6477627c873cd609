import gc
import os
import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import settings

from llmrec.data import Dataset
from llmrec.data.split import split
from llmrec.data.synthetic import synthetic
from llmrec.models.base import Context
from llmrec.testing import isolated
from llmrec.training.validation import validator

pytest_plugins = ["language_models", "ray_cluster"]

gc.set_threshold(200_000)  # the libraries hold millions of objects, and each full search is slow
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

REAL_DATA = Path(os.environ.get("LLMREC_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_collection_modifyitems(items):
    """The long files go first, so that parallel workers end together."""
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/test_real", "tests/tui")))


@pytest.fixture(scope="session")
def real():
    """The path of a public data set; the test is skipped where it is absent."""

    def find(name):
        if not (REAL_DATA / name).exists():
            pytest.skip(f"{name} is not in $LLMREC_TEST_DATA")
        return REAL_DATA / name

    return find


@pytest.fixture(scope="session")
def shop():
    return synthetic(users=300, items=240, seed=1)


@pytest.fixture
def cli(tmp_path):
    """Run the real command in an empty folder."""

    def run(*arguments):
        command = [sys.executable, "-m", "llmrec", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def parts(shop):
    return split(shop)


@pytest.fixture(scope="session")
def tours():
    """Users walk round a ring of 60 items, up or down, so only order tells what comes next."""
    rng = np.random.default_rng(0)
    items = (rng.integers(60, size=(400, 1)) + rng.choice([-1, 1], (400, 1)) * np.arange(8)) % 60
    events = pl.DataFrame({"user": np.arange(400).repeat(8), "item": items.ravel()})
    return replace(Dataset.from_ids("tours", events), ordered=True)


@pytest.fixture
def context(parts):
    """Makes fresh contexts that validate on the shop's split."""
    users = np.arange(parts.train.n_users)
    validate = validator(users, parts.train.seen, parts.validation.seen, 0)
    return lambda seed=0: Context(seed, validate)


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    torch.set_num_threads(1)


@pytest.fixture
def grid(shop):
    """The arguments of a quick run, of 8 cells."""
    methods = {"threats": "bandwagon:size=0.1,popular=1", "defenses": "apr:eps=0.2"}
    return {
        "data": shop,
        "models": "mf:dim=8,epochs=20,lr=0.02",
        "seeds": 2,
        "workers": 1,
    } | methods


@pytest.fixture(scope="session")
def numbers():
    """A table of results, less its timings."""
    return lambda table: table.drop("epoch_seconds", "fit_seconds")


@pytest.fixture
def plugin(tmp_path):
    """Writes a plug-in script, and forgets its methods afterwards."""

    def write(text):
        path = tmp_path / "plugin.py"
        path.write_text("import os, pathlib, llmrec\n" + textwrap.dedent(text))
        return path

    with isolated():
        yield write
