import json

import polars as pl
import pytest

QUICK = ("--model", "mf:dim=8,epochs=20,lr=0.02", "--seeds", "2", "--workers", "1")


def test_run_prints_a_table_and_a_verdict_and_writes_results(cli, tmp_path):
    arguments = "run", *QUICK, "--threat", "bandwagon:size=0.05", "--defense", "radaboost:rounds=20"
    done = cli(*arguments)
    assert done.returncode == 0
    for expected in (
        "on synthetic",
        "±",
        "Verdict: bandwagon:size=0.05 lifts",
        "AUC",
        "Split first",
    ):
        assert expected in done.stdout
    assert done.stderr.count("] ok") == pl.read_csv(tmp_path / "runs" / "results.csv").height == 8
    assert "8 cells: 8 done, 0 to do" in cli(*arguments, "--dry-run").stdout
    document = json.loads(cli(*arguments, "--json").stdout)
    assert document["data"]["synthetic"]["synthetic"]
    assert len(document["cells"]) == 8


def test_a_failed_cell_sets_the_exit_status_and_text_stays_text(cli, plugin, shop, tmp_path):
    script = plugin("""
        @llmrec.register("broken")
        class Broken(llmrec.Defense):
            def edit_data(self, data, context):
                print("chatter")
                raise llmrec.LlmrecError("[bold]no\\x1b[2J")
    """)
    shop.to_frame().write_csv(tmp_path / "[red]log.csv")
    done = cli("run", *QUICK, "--data", "[red]log.csv", "--plugin", script, "--defense", "broken")
    assert done.returncode == 1
    assert "2 failed: [bold]no\\x1b[2J" in done.stdout
    assert "on [red]log" in done.stdout
    assert "chatter" not in done.stdout
    assert "plugin.py" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --data empty.csv", "empty.csv is empty"),
        ("run --defense aprr", "Did you mean apr"),
        ("run --threat misclick:rate=7", "less than or equal to 1"),
        ("attack synthetic --threat random:target_items=[gone] --out o", "'gone' is not in"),
        ("attack synthetic --threat random --out empty.csv/o", "Cannot make the folder"),
        ("compare empty.csv empty.csv", "is empty"),
        ("methods pdl", "or pld"),
        ("methods --plugin absent.py", "Cannot read the plug-in"),
    ],
)
def test_a_mistake_exits_2_and_names_its_cause(cli, tmp_path, arguments, message):
    (tmp_path / "empty.csv").touch()
    done = cli(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_methods_lists_and_explains(cli):
    entries = {entry["name"]: entry for entry in json.loads(cli("methods", "--json").stdout)}
    assert (entries["average"]["kind"], entries["average"]["needs"]) == ("threat", ["ratings"])
    assert all(name in cli("methods").stdout for name in ("pamacf", "misclick"))
    assert "temperature" in cli("methods", "pld").stdout


def test_a_terminal_that_knows_only_ascii_still_gets_the_result(cli, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "Verdict" in cli("run", "--model", "popularity", "--workers", "1").stdout


def test_attack_and_compare(cli, tmp_path):
    made = json.loads(
        cli("attack", "synthetic", "--threat", "random", "--out", "o", "--json").stdout
    )
    assert pl.read_csv(tmp_path / "o" / "labels.csv")["label"].sum() == made["fakes"] == 14
    (tmp_path / "a.csv").write_text("user,item,rank\nu,x,1\nu,y,2\n")
    (tmp_path / "b.csv").write_text("Rank;Item;User\n2;z;u\n1;y;u\n")
    found = json.loads(cli("compare", "a.csv", "b.csv", "--json").stdout)
    assert (found["to"], found["jaccard"]) == (1, pytest.approx(1 / 3))
    assert "0.3333" in cli("compare", "a.csv", "b.csv").stdout
