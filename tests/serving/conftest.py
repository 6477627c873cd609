from pathlib import Path

import pytest

from llmrec.registry.plugins import load_plugins
from llmrec.testing import isolated


@pytest.fixture
def plugin():
    """The path of the tests' methods, which are loaded for this test alone."""
    path = Path(__file__).with_name("plugin.py")
    with isolated():
        load_plugins([path])
        yield path
