import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from llmrec.data.load import load
from llmrec.data.named import NAMED, Named
from llmrec.errors import DataError


@pytest.fixture
def publish(save, tmp_path, monkeypatch):
    """Serve a tiny set from this machine, and name it."""
    save("1\t2\t5\t881250949\n", "source/tiny/u.data")
    for kind in ("zip", "gztar"):
        shutil.make_archive(tmp_path / "site/tiny", kind, tmp_path / "source")
    save((tmp_path / "site/tiny.zip").read_bytes()[:-30], "site/cut.zip")
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("LLMREC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def name(file, *sha256):
        url = f"http://127.0.0.1:{server.server_port}/{file}"
        monkeypatch.setitem(
            NAMED, "tiny", Named("A lab", "Research only.", "its page", (url,), sha256)
        )

    yield name
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("file", ["tiny.zip", "tiny.tar.gz"])
def test_a_set_is_downloaded_once_with_its_terms(publish, tmp_path, capsys, file):
    publish(file, hashlib.sha256((tmp_path / "site" / file).read_bytes()).hexdigest())
    data = load("tiny")
    shown = capsys.readouterr()
    assert (data.name, len(data), shown.out) == ("tiny", 1, "")
    assert "Research only." in shown.err
    assert "100%" in shown.err
    shutil.rmtree(tmp_path / "site")
    assert load("tiny").fingerprint == data.fingerprint


@pytest.mark.parametrize("arguments", [("absent.zip",), ("cut.zip",), ("tiny.zip", "0" * 64)])
def test_a_failed_download_leaves_nothing_behind(publish, tmp_path, arguments):
    publish(*arguments)
    with pytest.raises(DataError, match=r"(?s)Cannot download tiny.*its page"):
        load("tiny")
    assert not list((tmp_path / "cache/data").iterdir())


def test_a_set_behind_a_sign_up_says_where_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("LLMREC_CACHE", str(tmp_path))
    with pytest.raises(DataError, match=r"accept its terms.*yelp\.com"):
        load("yelp")
