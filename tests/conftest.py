import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from llmrec.data.synthetic import synthetic

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

REAL_DATA = Path(os.environ.get("LLMREC_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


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
