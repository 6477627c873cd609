"""The manual's examples run, its commands exist, and its generated pages are fresh."""

import re
import runpy
import shlex
from pathlib import Path

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

import llmrec
from llmrec.cli import app
from llmrec.testing import isolated

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").replace("&&", "\n").splitlines()
    split = (shlex.split(line, comments=True) for line in lines)
    return [words[1:] for words in split if words[:1] == ["llmrec"]]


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
    (code,) = blocks(ROOT / "docs" / page, "python")
    names = {}
    exec(code, names)
    assert made in names


def test_the_tutorials_run_and_find_what_they_say(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    with isolated():
        for words in commands(ROOT / "docs" / "tutorials.md"):
            inline = ["--workers", "1"] * (words[0] in ("run", "redteam"))
            done = CliRunner().invoke(app, words + inline, catch_exceptions=False)
            assert done.exit_code == 0, done.output
    fakes = set(pl.read_csv("runs/shop/labels.csv").filter(label=1)["user"])
    removed = set(pl.read_csv("runs/clean.changes.csv")["user"])
    assert len(fakes & removed) > 0.8 * max(len(fakes), len(removed))
    assert pl.read_csv("runs/lists.csv")["rank"].max() == 10
    assert Path("runs/mine/report.html").is_file()


def test_every_command_in_the_manual_is_understood():
    known = typer.main.get_command(app).commands
    every = [words for page in PAGES for words in commands(page)]
    assert len(every) > 50
    for name, *words in every:
        known[name].make_context(name, words)


def test_the_generated_pages_are_fresh():
    with isolated():
        pages = runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert not stale, "Run ./dev docs"


def test_the_example_spec_is_valid():
    with isolated():
        cells = llmrec.dry_run(ROOT / "examples" / "grid.toml")
    assert cells["status"].to_list() == ["to do"] * 150


def test_the_readmes_links_lead_to_files():
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[0].read_text(encoding="utf-8"))
    assert [target for target in targets if not (ROOT / target).exists()] == []
