import json

import pytest

import llmrec
from llmrec.errors import OutputError
from llmrec.report import write_report


def test_a_real_run_through_the_command(cli, shop, tmp_path, page):
    grid = {"models": "popularity", "threats": "bandwagon:size=[0.2,0.4]", "seeds": 2}
    results = llmrec.run(data=shop, **grid, workers=1, out=tmp_path / "run")
    before = (tmp_path / "run/store.sqlite").read_bytes()
    done = cli("report", "run", "--out", "paper", "--format", "html", "--format", "csv", "--json")
    assert json.loads(done.stdout) == {"files": ["paper/report.html", "paper/summary.csv"]}
    html = (tmp_path / "paper/report.html").read_text(encoding="utf-8")
    assert results.verdicts[0].text in page(html).text
    assert "bandwagon over size" in html
    assert (tmp_path / "run/store.sqlite").read_bytes() == before
    (again,) = write_report(results, tmp_path / "again", "html")
    assert again.read_text(encoding="utf-8") == html


def test_an_unrelated_file_stops_the_report_before_anything_is_written(planted, tmp_path):
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(OutputError, match=r"report\.md exists and llmrec did not write it"):
        write_report(planted(seeds=1), tmp_path, figures=0)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.md": "mine"}


def test_a_second_report_replaces_only_its_own_files(planted):
    folder = planted(seeds=1)
    write_report(folder, formats="markdown", figures=2)
    assert (folder / "figures/curve-2.svg").is_file()
    (folder / "figures/curve-9.svg").write_text("mine")
    write_report(folder, formats="markdown", figures=1)
    left = {path.stem for path in (folder / "figures").iterdir()}
    assert left == {"tradeoff-1", "curve-1", "who-pays-1", "curve-9"}


@pytest.mark.parametrize("row", [None, {"status": "failed", "message": "Out of memory."}])
def test_a_run_with_no_finished_cell(planted, row):
    paths = write_report(planted(seeds=1, change=lambda cell: row))
    assert len(paths) == 5
    text = paths[0].read_text(encoding="utf-8")
    assert "there is no finding" in text
    assert f"16 cells {'failed' if row else 'pending'}" in text


def test_mistakes_name_the_remedy(planted, tmp_path):
    folder = planted(seeds=1)
    with pytest.raises(OutputError, match="Did you mean latex"):
        write_report(folder, formats=["tex"])
    with pytest.raises(OutputError, match="Give out=FOLDER"):
        write_report(llmrec.open_results(folder))
    with pytest.raises(OutputError, match="holds no results"):
        write_report(tmp_path / "absent")
    assert not (tmp_path / "absent").exists()


def test_an_undefined_measure_is_left_out_of_the_figures(planted):
    folder = planted(change=lambda c: {"target_hr@50": None} if c["defense"] == "radaboost" else {})
    write_report(folder, formats="markdown", figures=1)
    drawn = (folder / "figures/tradeoff-1.svg").read_text(encoding="utf-8")
    assert "apr:eps=0.5" in drawn
    assert "radaboost" not in drawn
