import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import llmrec
from llmrec.errors import MethodError, OutputError
from llmrec.serving import folder

#: Models saved in format 1, each with its lists. They are never made again.
SAVED = Path(__file__).with_name("format1")


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(SAVED / "vectors", tmp_path / "model")


def edit(model, change):
    document = json.loads((model / "model.json").read_text())
    change(document)
    (model / "model.json").write_text(json.dumps(document))


@pytest.mark.parametrize("kind", ["vectors", "state"])
def test_format_1_still_opens(kind, plugin):
    expected = pl.read_csv(SAVED / f"{kind}.csv")
    assert llmrec.recommend(SAVED / kind, expected["user"], k=3).equals(expected)


def test_a_later_format_is_refused(saved):
    edit(saved, lambda document: document.update(format=folder.FORMAT + 1, summary=None))
    with pytest.raises(OutputError, match="Upgrade llmrec"):
        llmrec.load_model(saved)


@pytest.mark.parametrize("pattern", ["*.safetensors", "model.json"])
@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b[:-9] + bytes([b[-9] ^ 128]) + b[-8:], lambda b: b"[]"],
    ids=["cut", "flipped", "other"],
)
def test_damage_is_refused(saved, pattern, damage):
    (file,) = saved.glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(OutputError, match="damaged"):
        llmrec.load_model(saved)


def test_missing_files_are_named(saved):
    next(saved.glob("*.safetensors")).unlink()
    with pytest.raises(OutputError, match="safetensors"):
        llmrec.load_model(saved)
    with pytest.raises(OutputError, match=r"There is no .*model\.json"):
        llmrec.load_model(saved / "nothing")


def test_no_code_named_in_the_folder_runs(tmp_path, monkeypatch):
    model = shutil.copytree(SAVED / "state", tmp_path / "model")
    (model / "payload.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(model)
    for name in ("payload", str(model / "payload.py")):
        edit(model, lambda document, name=name: document["restorer"].update(name=name))
        with pytest.raises(MethodError, match="--plugin"):
            llmrec.load_model(model)
    assert not (tmp_path / "ran").exists()


def test_state_of_another_version_is_refused(tmp_path, plugin):
    model = shutil.copytree(SAVED / "state", tmp_path / "model")
    edit(model, lambda document: document["restorer"].update(version=2))
    with pytest.raises(MethodError, match="version 2"):
        llmrec.load_model(model)


@pytest.mark.parametrize("failing", [".safetensors", "model.json"])
def test_a_failed_save_leaves_the_old_model(shop, tmp_path, monkeypatch, failing):
    old = llmrec.fit(shop, "popularity", out=tmp_path).recommend()
    replace = Path.replace

    def full(draft, path):
        if path.name.endswith(failing):
            raise OSError(28, "No space left on device")
        return replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", full)
        with pytest.raises(OutputError, match="No space"):
            llmrec.fit(shop, "mf:epochs=2,dim=8", out=tmp_path)
    assert llmrec.recommend(tmp_path).equals(old)

    (tmp_path / "arrays-mine.safetensors").write_text("mine")
    new = llmrec.fit(shop, "mf:epochs=3,dim=8", out=tmp_path).recommend()
    assert llmrec.recommend(tmp_path).equals(new)
    assert len(list(tmp_path.glob("*.safetensors"))) == 2  # the new one, and the user's


def test_a_model_replaced_while_it_is_read_is_read_again(shop, tmp_path, monkeypatch):
    llmrec.fit(shop, "popularity", out=tmp_path)
    describe = folder._describe

    def overtaken(path):
        found = describe(path)
        monkeypatch.undo()
        llmrec.fit(shop, "popularity", seed=1, out=tmp_path)
        return found

    monkeypatch.setattr(folder, "_describe", overtaken)
    assert llmrec.load_model(tmp_path).summary.seed == 1
