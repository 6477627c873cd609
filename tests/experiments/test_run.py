import json
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import llmrec
from llmrec.errors import DataError, MethodError, OutputError, SpecError
from llmrec.experiments import engine
from llmrec.workers import Inline

FIVE = ["ndcg@20", "recall@20", "hr@20", "target_hr@50", "target_ndcg@20"]


@pytest.fixture
def jobs(monkeypatch):
    """The jobs that are run in this process."""
    started, real = [], engine.run_job
    monkeypatch.setattr(
        engine, "run_job", lambda job, *rest: started.append(job) or real(job, *rest)
    )
    return started


def test_a_grid_adds_its_controls_and_writes_every_measure(grid, tmp_path):
    results = llmrec.run(**grid, out=tmp_path)
    table = results.table
    assert_frame_equal(pl.read_csv(tmp_path / "results.csv", schema=table.schema), table)
    assert table.select("threat", "defense").unique().height == 4
    assert table["status"].to_list() == ["ok"] * 8
    attacked, clean = table.filter(threat=grid["threats"]), table.filter(threat="none")
    for name in FIVE:
        assert attacked[f"{name}_clean"].to_list() == clean[name].to_list()
    assert attacked["rbo@50_floor"].to_list() == clean["rbo@50"].to_list()
    assert 0 < clean["rbo@50"].max() < 0.95
    assert (attacked["target_hr@50"] > attacked["target_hr@50_clean"] + 0.1).all()
    assert (attacked["prediction_shift"] > 0).all()
    assert attacked["rank_shift"].mean() < 0
    assert attacked["robustness_improvement"].is_null().to_list() == [True, True, False, False]
    assert [verdict.bit for verdict in results.verdicts] == [True]


def test_a_threat_of_no_strength_gives_the_clean_result(grid):
    threats = ["misclick:rate=0", "random:size=0"]
    results = llmrec.run(**grid | {"threats": threats, "defenses": []})
    rows = results.table.filter(pl.col("threat") != "none")
    assert rows["ndcg@20"].to_list() == rows["ndcg@20_clean"].to_list()
    assert set(rows["jaccard@50"]) == {1}
    assert not any(verdict.bit for verdict in results.verdicts)


def test_work_is_shared_and_never_repeated(grid, tmp_path, jobs):
    first = llmrec.run(**grid, out=tmp_path)
    assert len(jobs) == len({job.key for job in jobs}) == 2 * (1 + 2 * 3)
    jobs.clear()
    assert_frame_equal(llmrec.run(**grid, out=tmp_path).table, first.table)
    assert_frame_equal(llmrec.open_results(tmp_path).table, first.table)
    assert not jobs

    wider = grid | {"threats": "bandwagon:popular=1.0,size=[0.1,0.2]", "out": tmp_path}
    del wider["workers"]
    assert llmrec.dry_run(**wider)["status"].to_list() == ["done"] * 8 + ["to do"] * 4
    llmrec.run(**wider, workers=1)
    assert len(jobs) == 2 * (1 + 2)


def test_other_data_or_an_edited_plug_in_is_not_taken_from_the_store(grid, shop, tmp_path, plugin):
    def statuses(**changes):
        return set(llmrec.dry_run(**quick | changes).filter(defense="mine")["status"])

    source = "@llmrec.register('mine')\nclass Mine(llmrec.Defense):\n    strength = {}"
    quick = {"data": shop, "models": "popularity", "defenses": "mine", "seeds": 1, "out": tmp_path}
    quick["plugins"] = plugin(source.format(1))
    llmrec.run(**quick, workers=1)
    assert statuses() == {"done"}
    assert statuses(data=shop.with_events(shop.events[1:])) == statuses(threads=2) == {"to do"}
    assert statuses(plugins=plugin(source.format(2))) == {"to do"}


def test_processes_give_the_numbers_of_one_process(grid, numbers, plugin):
    script = plugin("@llmrec.register('idle')\nclass Idle(llmrec.Defense): ...")
    grid |= {"defenses": ["pld:temperature=1+radaboost:rounds=5", "idle"], "plugins": script}
    alone, parallel = (numbers(llmrec.run(**grid | {"workers": n}).table) for n in (1, 2))
    assert set(parallel["status"]) == {"ok"}
    assert_frame_equal(alone, parallel, check_exact=True)


def test_impossible_pairs_are_skipped_with_the_reason(grid, shop):
    clicks = shop.to_frame().drop("rating")
    grid |= {"data": clicks, "models": "popularity", "threats": "average", "seeds": 1}
    table = llmrec.run(**grid).table
    assert table["status"].to_list() == ["ok", "skipped", "skipped", "skipped"]
    assert "mf, lightgcn" in table["message"][1]
    assert "needs a rating column" in table["message"][2]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def fit(self, *_): raise KeyError('oops')", "KeyError('oops')"),
        ("def top_k(self, users, k, exclude): return [[0] * k] * len(users)", "cannot be scored"),
        ("def fit(self, data, _): self.counts = data.popularity * float('nan')", "not finite"),
    ],
)
def test_a_failed_cell_stops_no_other_and_is_tried_again(
    grid, plugin, tmp_path, jobs, body, message
):
    imports = "from llmrec.models.popularity import Popularity"
    script = plugin(f"{imports}\n@llmrec.register('bad')\nclass Bad(Popularity):\n    {body}")
    grid |= {"models": ["bad", "popularity"], "defenses": [], "seeds": 1, "plugins": script}
    results = llmrec.run(**grid, out=tmp_path)
    assert results.table["status"].to_list() == ["failed", "failed", "ok", "ok"]
    assert message in results.failed["message"][0]
    jobs.clear()
    llmrec.run(**grid, out=tmp_path)
    assert {job.model.text for job in jobs} == {"bad"}


def test_a_defence_with_its_own_network_selects_it(shop, plugin):
    script = plugin(
        "@llmrec.register('own', baseline='popularity')\nclass Own(llmrec.Defense): ..."
    )
    cells = llmrec.dry_run(data=shop, defenses="own", plugins=script)
    assert set(cells["model"]) == {"popularity"}
    assert llmrec.methods("own")[0]["models"][0] == "popularity"


def test_a_spec_file_is_read_relative_to_itself(shop, tmp_path):
    shop.to_frame().rename({"user": "who"}).write_csv(tmp_path / "log.csv")
    (tmp_path / "grid.toml").write_text(
        'models = "popularity"\nthreats = ["misclick:rate=[0.1,0.2]"]\nseeds = [4, 9]\n'
        'split = "last"\n[[data]]\nsource = "log.csv"\nname = "shop"\nuser_column = "who"\n'
    )
    table = llmrec.run(tmp_path / "grid.toml", workers=1).table
    assert table["threat"].unique(maintain_order=True).to_list()[1:] == [
        "misclick:rate=0.1",
        "misclick:rate=0.2",
    ]
    assert table.select("data", "seed", "split").rows()[:2] == [
        ("shop", 4, "last"),
        ("shop", 9, "last"),
    ]
    assert "torch" in json.loads(table["versions"][0])


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"defenses": ["apr", "pld:candidates=0"]}, MethodError, "candidates=0"),
        ({"threats": ["random", "random:target_items=[gone]"]}, DataError, "'gone' is not in"),
        ({"seeds": 0}, SpecError, "seeds"),
        ({"split": "later"}, SpecError, "split"),
        ({"device": "cuda:99"}, SpecError, "no device"),
        ({"spec": {"defences": ["apr"]}}, SpecError, "Did you mean defenses"),
        ({"spec": {"format": 2}}, SpecError, "format"),
        ({"spec": "absent.toml"}, SpecError, "Cannot read"),
    ],
)
def test_everything_is_checked_before_any_work(grid, tmp_path, jobs, changes, error, message):
    with pytest.raises(error, match=message):
        llmrec.run(**grid | changes, out=tmp_path / "out")
    assert not jobs
    assert not (tmp_path / "out").exists()


def test_neither_an_input_nor_an_unrelated_file_is_overwritten(grid, shop, tmp_path):
    theirs = tmp_path / "results.csv"
    shop.to_frame().write_csv(theirs)
    before = theirs.read_bytes()
    with pytest.raises(OutputError, match="did not write it"):
        llmrec.run(**grid, out=tmp_path)
    with pytest.raises(OutputError, match="is an input"):
        llmrec.run(**grid | {"data": theirs}, out=tmp_path)
    assert theirs.read_bytes() == before


def test_a_model_that_would_not_fit_in_memory_is_skipped(shop):
    cells = llmrec.dry_run(data=shop, models="ease:max_gb=1e-6", seeds=1)
    assert cells["status"].to_list() == ["skipped"]
    assert "item-knn" in cells["message"][0]


def test_floors_for_the_first_seed_save_fits_and_never_stand_in_for_all(grid, tmp_path, jobs):
    table = llmrec.run({"floors": "first"}, **grid, out=tmp_path).table
    lacking = table.filter(pl.col("to@50_floor").is_null())
    assert set(lacking.select("defense", "seed").rows()) == {(grid["defenses"], 1)}
    jobs.clear()
    assert not llmrec.run(**grid, out=tmp_path).table["to@50_floor"].has_nulls()
    assert len(jobs) == 1


@pytest.mark.parametrize(
    ("spec", "mf", "sasrec"),
    [
        ("table4", "graphrfi llm4dec apr apt pamacf", "graphrfi llm4dec lorec apr advtrain"),
        ("table5", "r1 adt bod pld deca", "r1 adt pld s3rec"),
    ],
)
def test_a_shipped_spec_has_the_rows_of_the_surveys_table(shop, spec, mf, sasrec):
    cells = llmrec.dry_run(spec, data=shop)
    assert set(cells["status"]) == {"to do"}
    for model, defenses in (("mf", mf), ("sasrec", sasrec)):
        own = cells.filter(pl.col("model").str.starts_with(model))
        assert set(own["defense"]) == {"none", *defenses.split()}


def test_a_misspelt_name_in_without_is_refused():
    with pytest.raises(MethodError, match="apr"):
        llmrec.dry_run({"without": {"mf": "aprr"}})


def test_parts_of_a_spec_share_its_keys_and_their_common_cells(tmp_path, shop):
    shop.to_frame().write_csv(tmp_path / "log.csv")
    (spec := tmp_path / "spec.toml").write_text(
        'threats = "random"\nseeds = 1\n[[parts]]\ndefenses = "acae"\n[[parts]]\ndefenses = "apr"\n'
        '[[parts]]\ndefenses = "vat"\n[[parts]]\ndata = "log.csv"\nmodels = "als"\nthreats = []\n'
    )
    cells = llmrec.dry_run(spec)
    assert cells.group_by("data", "model", maintain_order=True).len().rows() == [
        ("synthetic", "cae", 4),
        ("synthetic", "mf", 6),
        ("log", "als", 1),
    ]
    assert llmrec.dry_run(spec, data=shop)["data"].unique().to_list() == ["synthetic"]


@pytest.mark.parametrize(("gigabytes", "expected"), [(0.1, 1), (1.2, 2), (64, 4)])
def test_no_more_workers_start_than_fit_in_memory(shop, monkeypatch, gigabytes, expected):
    counts, free = [], SimpleNamespace(available=gigabytes * 1e9)
    monkeypatch.setattr("psutil.virtual_memory", lambda: free)
    monkeypatch.setattr("llmrec.experiments.run.cpu_count", lambda: 4)
    monkeypatch.setattr(
        "llmrec.experiments.run.local_workers", lambda _, count: counts.append(count) or Inline()
    )
    llmrec.run(data=shop, models="popularity", seeds=1)
    assert counts == [expected]
