"""``write_report``: from results to files."""

import os
from collections.abc import Iterable
from pathlib import Path

from llmrec.errors import OutputError, suggest
from llmrec.experiments import store
from llmrec.experiments.results import Results, open_results
from llmrec.output import OutputFolder
from llmrec.report import escape
from llmrec.report.bibtex import bibliography
from llmrec.report.drawing import draw, inline
from llmrec.report.render import render
from llmrec.report.sections import compose
from llmrec.report.spreadsheet import summary_csv
from llmrec.report.view import View

#: Each format's file, and the kinds of figure file that go with it.
FORMATS = {
    "html": ("report.html", ()),
    "markdown": ("report.md", ("svg",)),
    "latex": ("report.tex", ("pdf",)),
    "csv": ("summary.csv", ()),
    "bibtex": ("references.bib", ()),
    "figures": (None, ("svg", "pdf")),
}
ESCAPES = {
    "report.html": escape.for_html,
    "report.md": escape.for_markdown,
    "report.tex": escape.for_latex,
}
FIGURES = "figures"
MOST_FIGURES = 6


def write_report(
    results: Results | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    formats: str | Iterable[str] = tuple(FORMATS),
    *,
    figures: int = MOST_FIGURES,
) -> list[Path]:
    """Write the report of a grid, and return the paths of its files.

    ``results`` is what ``run`` returned, or its folder, which is then the default for ``out``.
    ``figures`` is the most that one section draws.
    """
    chosen = [formats] if isinstance(formats, str) else list(formats)
    for name in chosen:
        if name not in FORMATS:
            raise OutputError(f"There is no report format {name!r}. {suggest(name, FORMATS)}")
    if figures < 0:
        raise OutputError(f"figures must be 0 or more, not {figures}.")
    inputs = []
    if not isinstance(results, Results):
        inputs, out = [Path(results) / store.NAME], results if out is None else out
        results = open_results(results)
    if out is None:
        raise OutputError("These results name no folder. Give out=FOLDER for their report.")

    names = [file for name, (file, _) in FORMATS.items() if file and name in chosen]
    suffixes = sorted({suffix for name in chosen for suffix in FORMATS[name][1]})
    files = _contents(results, names, suffixes, figures)
    folder = OutputFolder(out, files, inputs)
    drawn = folder.path / FIGURES
    if len(files) > len(names):
        OutputFolder(drawn, ())
    for name, content in files.items():
        with folder.write(name) as draft:
            draft.write_bytes(content)
    present = {f"{FIGURES}/{path.name}" for each in suffixes for path in drawn.glob(f"*.{each}")}
    folder.remove(present - files.keys())  # those of an earlier, larger report
    return [folder.path / name for name in files]


def _contents(
    results: Results, names: list[str], suffixes: list[str], figures: int
) -> dict[str, bytes]:
    document = compose(View(results, figures))
    kinds = {*suffixes, "svg"} if "report.html" in names else set(suffixes)
    drawn = {each.name: draw(each.name, each.chart, kinds) for each in document.figures if kinds}
    drawings = {name: inline(files["svg"]) for name, files in drawn.items() if "svg" in files}

    def text(name: str) -> str:
        if name in ESCAPES:
            return render(f"{name}.jinja", ESCAPES[name], document, drawings)
        return (
            summary_csv(results) if name.endswith(".csv") else bibliography(results.grid["methods"])
        )

    return {name: text(name).encode() for name in names} | {
        f"{FIGURES}/{name}.{suffix}": drawn[name][suffix] for name in drawn for suffix in suffixes
    }
