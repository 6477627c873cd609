import inspect
import json
import os
from pathlib import Path

import pytest

import llmrec
from llmrec.errors import DataError, OutputError, WorkError
from llmrec.experiments.spec import Spec
from llmrec.lab.child import Child
from llmrec.lab.requests import REQUESTS, Audit, Experiment
from llmrec.lab.workspace import past_runs, save_request, saved_request

STORED = {"format": 1, "command": "detect", "data": "/logs/a.csv", "read": {"k_core": 2}, "seed": 3}


@pytest.mark.parametrize("kind", REQUESTS.values())
def test_a_request_has_the_defaults_of_its_function(kind):
    parameters = inspect.signature(getattr(llmrec, kind.verb)).parameters
    for name in kind.model_fields.keys() - {"data", "read"}:
        default = parameters[name].default
        if kind is Experiment and name in ("seeds", "split", "tune"):
            default = len(Spec().seeds) if name == "seeds" else getattr(Spec(), name)
        assert (kind.model_fields[name].default or None) == (default or None), name


def test_the_command_quotes_what_a_shell_would_read():
    request = Audit(data="-my log.csv", read={"header": False, "ignore": ["a", "b;"]}, seed=2)
    assert request.command(Path("out")) == (
        "llmrec detect './-my log.csv' --seed 2 --ignore a --ignore 'b;' --no-header --out out"
    )


def test_a_stored_request_opens_and_a_later_or_damaged_one_says_so(tmp_path):
    request = Audit(data="/logs/a.csv", read={"k_core": 2}, seed=3)
    save_request(request, tmp_path)
    file = tmp_path / "request.json"
    assert json.loads(file.read_text()) == STORED
    file.write_text(json.dumps(STORED | {"plugins": ["stranger.py"]}))
    assert saved_request(tmp_path) == request
    assert [(each.verb, each.finished) for each in past_runs(tmp_path)] == [("detect", False)]
    for content, message in ((STORED | {"format": 2}, "later"), ([], "damaged")):
        file.write_text(json.dumps(content))
        with pytest.raises(OutputError, match=message):
            saved_request(tmp_path)


def test_a_child_survives_errors_noise_and_its_own_death():
    heard = []
    child = Child(heard.append)
    assert child.call(print, "noise").result() is None
    first = child.call(os.getpid).result()
    with pytest.raises(DataError, match="no file"):
        child.call(llmrec.load, "absent.csv").result()
    with pytest.raises(WorkError, match="ValueError"):
        child.call(int, "x").result()
    assert child.call(os.getpid).result() == first != os.getpid()
    with pytest.raises(WorkError, match="ended suddenly"):
        child.call(os._exit, 1).result()
    assert child.call(os.getpid).result() != first
    child.close()
    assert heard[0].text == "noise"
