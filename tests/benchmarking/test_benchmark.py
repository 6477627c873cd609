from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import llmrec
from llmrec.benchmarking import board, enter
from llmrec.benchmarking.standard import STANDARD, bare
from llmrec.cli import app
from llmrec.errors import DataError, SpecError
from llmrec.testing import isolated

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_defense.py"


@pytest.fixture(autouse=True)
def _brief(monkeypatch):
    brief = STANDARD.model_copy(update={"model": "popularity", "attacks": ["random"]})
    monkeypatch.setattr(enter, "STANDARD", brief)
    with isolated():
        yield


def cells(defense, attacks, ndcg=0.3, seconds=1.0, status="ok"):
    threats = {"none": 0.0, "misclick": 0.9} | attacks
    rows = {"threat": list(threats), "target_hr@50": list(threats.values())}
    rows |= {"attack": [name in attacks for name in threats]}
    rows |= {"status": ["ok"] * (len(threats) - 1) + [status]}
    same = {"data": "d", "defense": defense, "ndcg@20": ndcg, "fit_seconds": seconds}
    return pl.DataFrame(rows | same)


def test_the_worst_attack_decides_and_a_collapsed_or_unfinished_defence_has_no_rank():
    parts = [
        cells("none", {"a": 0.5, "b:size=1": 0.6}),
        cells("lopsided", {"a": 0.0, "b:size=1": 0.4}),
        cells("even", {"a": 0.3, "b:size=1": 0.25}, seconds=3.0),
        cells("collapsed", {"a": 0.0, "b:size=1": 0.0}, ndcg=0.26),
        cells("crashed", {"a": 0.0, "b:size=1": 0.0}, status="failed"),
    ]
    table = board.ranked(board.entries(pl.concat(parts)), ["d"])
    assert table.select("rank", "defense", "worst_hr", "worst_attack", "cost").rows() == [
        (1, "even", 0.3, "a", 3.0),
        (2, "lopsided", 0.4, "b", 1.0),
        (3, "none", 0.6, "b", 1.0),
        (None, "collapsed", 0.0, "a", 1.0),
    ]


def test_one_command_enters_a_plug_in_among_the_published_entries(tmp_path):
    words = ["benchmark", "--plugin", str(EXAMPLE), "--workers", "1", "--out", str(tmp_path)]
    done = CliRunner().invoke(app, words)
    assert done.exit_code == 0, done.output
    table = pl.read_csv(tmp_path / "leaderboard.csv")
    assert set(table.filter("measured_here")["defense"]) == {"none", "low-ratings"}
    assert {"apr", "auto"} < set(table["defense"])
    assert table["defense"].is_unique().all()
    assert "low-ratings" in done.stdout


def test_other_data_under_the_same_name_is_refused(shop, tmp_path):
    (tmp_path / "ml-100k").mkdir()
    shop.to_frame().write_csv(tmp_path / "ml-100k" / "ratings.csv")
    with pytest.raises(DataError, match="is not the benchmark's ml-100k"):
        llmrec.benchmark(size="full", data_folder=tmp_path)
    with pytest.raises(SpecError, match="quick"):
        llmrec.benchmark(size="quik")


def test_other_splits_are_refused():
    with pytest.raises(DataError, match="splits synthetic differently"):
        STANDARD.model_copy(update={"seeds": [0, 1, 3]}).spec("quick", None)


def test_the_fingerprint_ignores_the_order_of_rows_and_the_side_tables(shop):
    shuffled = llmrec.load(shop.to_frame().sample(fraction=1, shuffle=True, seed=0))
    assert STANDARD.fingerprints(bare(shuffled)) == STANDARD.fingerprints(bare(shop))


@pytest.mark.real_data
def test_the_public_sets_have_the_fixed_fingerprints(real):
    real("filmtrust")
    parts = STANDARD.spec("full", real("ml-100k").parent)["parts"]
    assert [len(part["data"]["source"]) for part in parts] == [100_000, 35_497]
