"""The two routes by which an outside method arrives, each in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[1] / "examples" / "my_defense.py"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """The module of an installed distribution that has an entry point."""
    info = tmp_path / "site" / "my_defense-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-defense\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[llmrec.methods]\nmine = my_defense\n")
    monkeypatch.setenv("PYTHONPATH", str(info.parent), prepend=os.pathsep)
    return Path(shutil.copy(EXAMPLE, info.parent))


def test_an_entry_point_needs_no_flag(cli, package):
    grid = "--model", "popularity", "--defense", "low-ratings:margin=0.5", "--seeds", 1
    cells = json.loads(cli("run", *grid, "--workers", 1, "--json").stdout)["cells"]
    assert [(cell["defense"], cell["status"]) for cell in cells] == [
        ("none", "ok"),
        ("low-ratings:margin=0.5", "ok"),
    ]


def test_a_broken_entry_point_is_named(cli, package):
    package.write_text("import not_installed")
    done = cli("methods")
    assert done.returncode == 2
    assert "my_defense" in done.stderr
    assert "not_installed" in done.stderr


def test_the_contract_command_reports_each_check(tmp_path):
    unseeded = "import random\n" + EXAMPLE.read_text().replace(
        "filter(liked)", "sample(fraction=0.9, seed=random.getrandbits(32))"
    )
    (tmp_path / "mine.py").write_text(unseeded)
    command = [sys.executable, "-m", "llmrec.testing", tmp_path / "mine.py"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 1
    assert "failed  low-ratings-same_seed_same_lists" in done.stdout
    assert done.stdout.endswith("9 passed, 1 failed\n")
