"""A command's result as files: a page, tables for spreadsheets, and a summary for programs."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from llmrec.data.spreadsheets import for_spreadsheets
from llmrec.errors import OutputError
from llmrec.output import OutputFolder
from llmrec.report import escape
from llmrec.report.document import Document
from llmrec.report.drawing import draw, inline
from llmrec.report.render import render

REPORT = "report.html"
Writer = Callable[[Path], object]


def as_json(content: Any) -> Writer:
    return lambda path: path.write_text(json.dumps(content, indent=2), encoding="utf-8")


@contextmanager
def opened(summary: Path, known: int, reads: Collection[str]) -> Iterator[dict[str, Any]]:
    """A bundle's summary, if its format is ``known``. The block ``reads`` other files of it."""
    try:
        content = json.loads(summary.read_bytes())
        if content["format"] > known:
            raise OutputError(f"{summary} was written by a later llmrec. Upgrade to open it.")
        for name, digest in content.pop("sha256", {}).items():
            if name in reads and _digest(summary.with_name(name)) != digest:
                raise ValueError(f"{name} is not as it was written")
        yield content
    except (OSError, ValueError, LookupError, TypeError, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0]
        raise OutputError(
            f"The results in {summary.parent} are incomplete or damaged: {reason}. Run it again."
        ) from error


def write_bundle(
    folder: OutputFolder,
    document: Document,
    tables: Mapping[str, pl.DataFrame],
    summary: tuple[str, Mapping[str, Any]],
    others: Mapping[str, Writer] | None = None,
) -> None:
    """The summary, a name and its content, is removed first and written last."""
    drawn = {each.name: draw(each.name, each.chart, ["svg"])["svg"] for each in document.figures}
    drawings = {name: inline(svg) for name, svg in drawn.items()}
    page = render(f"{REPORT}.jinja", escape.for_html, document, drawings).encode()
    writers: dict[str, Writer] = {
        **(others or {}),
        **{name: for_spreadsheets(table).write_csv for name, table in tables.items()},
        REPORT: lambda path: path.write_bytes(page),
    }
    folder.remove([summary[0]])
    for name, writer in writers.items():
        with folder.write(name) as draft:
            writer(draft)
    digests = {name: _digest(folder.path / name) for name in writers if name != REPORT}
    with folder.write(summary[0]) as draft:
        as_json({**summary[1], "sha256": digests})(draft)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
