"""Each format carries the content, and no name can act as markup in it."""

import csv
import shutil
import subprocess
from xml.etree import ElementTree

import polars as pl
import pytest
from markdown_it import MarkdownIt

from llmrec.experiments.results import open_results
from llmrec.report import write_report
from llmrec.report.spreadsheet import summary_csv

NAME = "=1+1<img src=//x onerror=a()>"
SUFFIX = r"""</svg><script>"&amp;|*[a](b)`$\x$ \input{no}}%#_^~é中"""
needs_tex = pytest.mark.skipif(
    not all(map(shutil.which, ("pdflatex", "bibtex", "pdftotext"))), reason="needs TeX and Poppler"
)


@pytest.fixture(scope="module")
def folder(planted):
    failure = {"status": "failed", "message": f"first\n\n# second\x1b{SUFFIX}"}
    made = planted(name=NAME, suffix=SUFFIX, change=lambda c: failure if c["key"] == "47" else {})
    write_report(made, figures=1)
    return made


def read(folder, name):
    return (folder / name).read_text(encoding="utf-8")


def test_html_is_self_contained_and_names_stay_text(folder, page):
    shown = page(read(folder, "report.html"))
    tags = [tag for tag, _ in shown.elements]
    assert tags.count("svg") == 3
    assert not {"script", "img", "link"} & set(tags)
    links = [v for _, a in shown.elements for k, v in a.items() if k.endswith(("href", "src"))]
    ids = [attributes["id"] for _, attributes in shown.elements if "id" in attributes]
    assert links
    assert set(links) <= {f"#{each}" for each in ids}
    assert len(ids) == len(set(ids))
    for text in (NAME, f"apr:eps=0.5{SUFFIX} best", r"first\n\n# second\x1b", "0.4100 ±0.0248"):
        assert text in shown.text


def test_markdown_renders_to_the_same_cells(folder, page):
    shown = page(MarkdownIt("commonmark").enable("table").render(read(folder, "report.md")))
    tags = [tag for tag, _ in shown.elements]
    assert not {"script", "a", "code"} & set(tags)
    assert tags.count("h1") == 1
    images = [attributes["src"] for tag, attributes in shown.elements if tag == "img"]
    assert [(folder / each).is_file() for each in images] == [True] * 3
    assert NAME in shown.text
    assert f"\napr:eps=0.5{SUFFIX} (adversarial, best)\n0.2800 (±0.0025)\n" in shown.text
    assert "*" not in shown.text.replace(SUFFIX, "")


def test_figures_are_vectors_whose_labels_stay_text(folder):
    words = list(ElementTree.parse(folder / "figures/tradeoff-1.svg").getroot().itertext())
    assert "synthetic data" in words
    assert any(r"$\x$" in each for each in words)
    assert (folder / "figures/tradeoff-1.pdf").read_bytes().startswith(b"%PDF")


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


@needs_tex
def test_latex_compiles_and_prints_names_as_they_are(folder):
    run(folder, "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "report.tex")
    text = "".join(run(folder, "pdftotext", "-raw", "report.pdf", "-").split())
    for part in (NAME, SUFFIX.replace("中", "[U+4E2D]"), "0.4100"):
        assert part.replace(" ", "") in text


def test_bibtex_has_each_paper_and_the_plug_in(folder):
    entries = [line for line in read(folder, "references.bib").splitlines() if line[:1] == "@"]
    assert entries == [
        "@article{zhang2023robust,",
        "@inproceedings{rendle2009bpr,",
        "@article{mobasher2007toward,",
        "@inproceedings{he2018adversarial,",
        "@misc{radaboost,",
    ]


@needs_tex
def test_bibtex_reads_the_references(folder):
    (folder / "paper.aux").write_text("\\citation{*}\n\\bibstyle{plain}\n\\bibdata{references}\n")
    assert "Warning" not in run(folder, "bibtex", "paper")
    assert read(folder, "paper.bbl").count(r"\bibitem") == 5


def test_csv_holds_the_whole_summary(folder):
    table, summary = pl.read_csv(folder / "summary.csv"), open_results(folder).summary
    assert set(table.columns) == {*summary.columns, "synthetic"}
    assert table.select("data", "synthetic").unique().rows() == [(f"'{NAME}", True)]
    assert table["ndcg@20_ci"].equals(summary["ndcg@20_ci"])


@pytest.mark.parametrize("name", ["+1", "-2+3", "@SUM(A1)", " =1", "\t=1"])
def test_csv_holds_no_formula(planted, name):
    text = summary_csv(open_results(planted(seeds=1, name=name)))
    assert {row[0] for row in list(csv.reader(text.splitlines()))[1:]} == {f"'{name}"}
