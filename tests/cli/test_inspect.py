import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from llmrec.cli.data_options import FLAGS, DataCommand
from llmrec.cli.inspect import inspect
from llmrec.data.options import ReadOptions

LOG = """Export
Customer ID,SKU,Stars,Date,shop
a,x,5,01/02/2024,web
b,x,\x1b[31m[bold],02/02/2024,web
a,x,3,03/02/2024,app
a,y,3,04/02/2024,app
c,x,1,05/02/2024,app
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text(LOG)
    app = typer.Typer(rich_markup_mode=None)
    app.command(cls=DataCommand)(inspect)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_json(run):
    found = json.loads(run("log.csv", "--json", "--day-first", "--bad-rows", "skip"))
    assert [found[key] for key in ("users", "items", "interactions", "pairs")] == [2, 2, 4, 3]
    assert found["columns"] == {
        "user": "Customer ID",
        "item": "SKU",
        "rating": "Stars",
        "time": "Date",
    }
    assert found["ratings"] == {"min": 1, "mean": 3, "max": 5, "levels": {"1": 1, "3": 2, "5": 1}}
    assert found["span"] == ["2024-02-01T00:00:00+00:00", "2024-02-05T00:00:00+00:00"]
    assert found["per_item"]["gini"] == pytest.approx(1 / 6)
    assert found["merged"] == {"count": 1, "files": [{"file": "log.csv", "lines": [3]}]}
    assert [(row["file"], row["line"]) for row in found["rejected"]["rows"]] == [("log.csv", 4)]


def test_text(run):
    shown = run("log.csv", "--month-first", "--bad-rows", "skip", "--repeats", "first")
    assert "log: 2 users, 2 items, 3 interactions" in shown
    assert "2024-01-02" in shown
    assert "log.csv, line 5" in shown
    assert 'log.csv, line 4: the rating "\\x1b[31m[bold]"' in shown


def test_every_option_is_a_flag_under_its_own_heading(run):
    assert list(FLAGS) == list(ReadOptions.model_fields)
    own, reading = run("--help").split("Reading the data:")
    assert "--json" in own
    assert all(f"--{name.replace('_', '-')} " in reading for name in FLAGS)


def test_declaring_the_command_imports_nothing_heavy():
    code = (
        "import sys, llmrec.cli.inspect; print({'polars', 'numpy', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
