"""The manual's Python examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import llmrec
from llmrec.testing import isolated

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    ("page", "made"),
    [
        ("core.md", "moved"),
        ("experiments.md", "results"),
        ("certification.md", "found"),
        ("audit.md", "found"),
    ],
)
def test_the_example_runs(page, made):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    names = {}
    exec(code, names)
    assert made in names


def test_the_example_spec_is_valid():
    with isolated():
        cells = llmrec.dry_run(ROOT / "examples" / "grid.toml")
    assert cells["status"].to_list() == ["to do"] * 150


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
