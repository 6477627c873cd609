import subprocess
import sys
from pathlib import Path

import pytest

import llmrec
from llmrec.errors import MethodError
from llmrec.registry import index
from llmrec.registry.bibliography import papers
from llmrec.registry.catalogue import INDEX, builtin_entries
from llmrec.registry.choice import find

TESTS = Path(__file__).parents[1]


def test_the_index_is_fresh():
    assert INDEX.read_text() == index.generate(), "run: python -m llmrec.registry.index"


@pytest.mark.parametrize("entry", builtin_entries().values(), ids=list(builtin_entries()))
def test_each_method_is_described_cited_and_has_its_own_tests(entry):
    paper = find(entry["name"], entry["kind"]).about.paper
    assert paper in papers() or (paper is None and entry["fidelity"] == "original")
    assert entry["summary"]
    assert all(setting["description"] for setting in entry["settings"])
    _, package, *_, module = entry["module"].split(".")
    assert (TESTS / package / f"test_{module}.py").exists()


def test_a_defence_lists_the_models_that_it_runs_on():
    assert "popularity" not in llmrec.methods("apr")[0]["models"]
    assert {"mf", "popularity"} <= set(llmrec.methods("radaboost")[0]["models"])


def test_a_plug_in_cannot_take_a_name_or_need_the_unknown():
    with pytest.raises(MethodError, match="taken"):
        llmrec.register("apr")(type("Mine", (llmrec.Defense,), {}))
    with pytest.raises(MethodError, match="Did you mean ratings"):
        llmrec.register("mine", needs={"rating"})


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["methods"]])
def test_help_and_listings_load_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "llmrec", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "numpy", "polars", "llmrec.registry.declaration"}


def test_every_public_name_exists():
    assert all(callable(getattr(llmrec, name)) for name in llmrec.__all__)
