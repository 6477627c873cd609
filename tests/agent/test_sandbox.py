import pytest

from llmrec.agent.sandbox import Sandbox, check_method
from llmrec.errors import RefusedError
from llmrec.registry.catalogue import methods


@pytest.fixture
def box(tmp_path):
    for name in ("logs/a.csv", "logs/deep/b.csv", "logs-too/c.csv", "secret.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("user,item\n1,2\n")
    return Sandbox([str(tmp_path / "logs")], tmp_path / "out")


def test_named_data_is_found_by_any_of_its_names(box, tmp_path):
    for name in ("logs/a.csv", "a.csv", str(tmp_path / "logs/a.csv")):
        assert box.source(name) == str(tmp_path / "logs/a.csv")
    assert box.source("deep/b.csv").endswith("logs/deep/b.csv")


@pytest.mark.parametrize(
    "name",
    [
        "../secret.csv",
        "secret.csv",
        "{}/secret.csv",
        "logs-too/c.csv",
        "{}/logs/../*.csv",
        "ml-100k",
        "\0",
    ],
)
def test_nothing_else_is_read(box, tmp_path, name):
    with pytest.raises(RefusedError):
        box.source(name.format(tmp_path))


def test_no_link_leads_out(box, tmp_path):
    (tmp_path / "logs/deep/items.csv").symlink_to(tmp_path / "secret.csv")
    for name in ("logs", "deep", "deep/items.csv"):
        with pytest.raises(RefusedError):
            box.source(name)
    (tmp_path / "out/run").mkdir(parents=True)
    assert box.writable(tmp_path / "out/run")
    (tmp_path / "out/run/store.sqlite").symlink_to(tmp_path / "logs/new")
    (tmp_path / "out/other").symlink_to(tmp_path / "logs")
    for name in ("out/run", "out/other", "out/other/new", "logs"):
        with pytest.raises(RefusedError, match="outside"):
            box.writable(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("semantic:model=some/model", "defense"),
        ("apr + SEMANTIC: server = x", "defense"),
        ("llm-judge:prompt=secret.csv", "defense"),
        ('llm-judge:screen="semantic:model=x"', "defense"),
        ("vbpr:features=secret.npz", "model"),
        ("llm-profile:model=[a,b]", "threat"),
    ],
)
def test_no_setting_names_a_file_a_model_or_a_server(text, kind):
    check_method("apr:eps=0.3+pld+llm4dec:domain=films", "defense", methods())
    with pytest.raises(RefusedError, match="cannot set"):
        check_method(text, kind, methods())
