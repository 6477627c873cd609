"""What the first release stored still opens. The samples are never written again.

The store's sample is in ``experiments``, and the saved models' in ``serving``.
"""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import llmrec
from llmrec.audit.stored import open_detection
from llmrec.certification.result import open_certification
from llmrec.errors import OutputError
from llmrec.experiments.evaluate import open_attack
from llmrec.lab.workspace import past, saved_request
from llmrec.llm import cache
from llmrec.redteaming.findings import open_redteam

BUNDLES = {
    "audit": (open_detection, "summary.json", "items.csv"),
    "redteam": (open_redteam, "redteam.json", "trials.csv"),
    "certify": (open_certification, "certificate.json", "curve.csv"),
}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "stored")


def test_an_audit(stored):
    found = open_detection(stored / "audit")
    assert (found.users.height, found.items.height) == (60, 40)
    assert past(stored / "audit").verb == "detect"


def test_a_red_teams_findings(stored):
    found = open_redteam(stored / "redteam")
    assert found.points["defense"].to_list() == ["none"]
    assert found.trials.height == 8


def test_a_certification(stored):
    found = open_certification(stored / "certify")
    assert (found.curve.height, found.verdicts.height) == (16, 120)


def test_an_exported_attack(stored):
    found = open_attack(stored / "attack")
    assert (found.interactions.height, found.test.height, found.targets.height) == (357, 60, 2)


def test_a_request_and_its_spec(stored):
    assert saved_request(stored / "request").defenses == ("apr:eps=0.3",)
    assert llmrec.dry_run(stored / "request" / "spec.toml").height == 8


def test_a_language_models_answers(stored, monkeypatch):
    monkeypatch.setenv("LLMREC_CACHE", str(stored))
    with cache.opened(SimpleNamespace(identity=["sample"])) as answers:
        assert answers.get(["question", "other"]) == {"question": b"answer"}


@pytest.mark.parametrize("name", BUNDLES)
def test_a_table_that_lost_its_last_row_is_refused(stored, name):
    opener, _, table = BUNDLES[name]
    lines = (stored / name / table).read_bytes().splitlines(keepends=True)
    (stored / name / table).write_bytes(b"".join(lines[:-1]))
    with pytest.raises(OutputError, match=f"{table} is not as it was written"):
        opener(stored / name)


@pytest.mark.parametrize("name", BUNDLES)
def test_a_later_format_is_refused(stored, name):
    opener, summary, _ = BUNDLES[name]
    (stored / name / summary).write_text(json.dumps({"format": 99}))
    with pytest.raises(OutputError, match="later llmrec"):
        opener(stored / name)


def test_a_folder_of_a_later_release_is_not_written_in(stored):
    (stored / "attack" / ".llmrec.json").write_text(json.dumps({"format": 2, "files": []}))
    with pytest.raises(OutputError, match="later llmrec"):
        llmrec.attack("synthetic", "random", out=stored / "attack")
