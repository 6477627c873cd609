"""What someone needs to know to fill in a request. Call these through a ``Child``."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import polars as pl

from llmrec.data import Dataset, describe
from llmrec.data.load import first_rows, load
from llmrec.data.options import ReadOptions
from llmrec.data.summary import inspect
from llmrec.errors import DataError, LlmrecError
from llmrec.registry.catalogue import Kind, methods
from llmrec.registry.choice import NONE, Choice, choose, find, sweep

ROWS = 50


class Preview(NamedTuple):
    #: The first records as they stand in the file, if it can be opened at all.
    rows: pl.DataFrame | None
    #: Why it cannot be read. The rest is then empty.
    error: str | None = None
    sizes: str = ""
    facts: tuple[tuple[str, str], ...] = ()
    #: The column that was taken for each role.
    columns: tuple[tuple[str, str], ...] = ()


def dataset(source: str, read: ReadOptions) -> Dataset:
    """The latest is kept for as long as its files are unchanged."""
    data, stamps = _loaded(source, read)
    if stamps != _stamps(data):
        _loaded.cache_clear()
        return _loaded(source, read)[0]
    return data


@lru_cache(maxsize=1)
def _loaded(source: str, read: ReadOptions) -> tuple[Dataset, list[object]]:
    data = load(source, **read.model_dump(exclude_defaults=True))
    return data, _stamps(data)


def _stamps(data: Dataset) -> list[object]:
    return [file.exists() and file.stat().st_mtime_ns for file in map(Path, data.files)]


def preview(source: str, read: ReadOptions) -> Preview:
    rows = None
    with suppress(DataError):
        rows = first_rows(source, ROWS, **read.model_dump(exclude_defaults=True))
    try:
        found = inspect(dataset(source, read))
    except LlmrecError as error:
        return Preview(rows, str(error))
    facts, columns = tuple(describe.describe(found)), tuple(found.columns.items())
    return Preview(rows, None, describe.sizes(found), facts, columns)


def obstacles(
    source: str, read: ReadOptions, kind: Kind, models: list[str], plugins: tuple[str, ...]
) -> dict[str, str]:
    """For each method that cannot run on this data, or with any of these models: why not."""
    from llmrec.experiments.plan import obstacle

    names = [entry["name"] for entry in methods(plugins=plugins) if entry["kind"] == kind]
    data, none, found = dataset(source, read), Choice(NONE), {}
    victims = [each for text in models for each in sweep(text, "model")]
    for name in names:
        try:
            own = choose(name, kind)
        except LlmrecError:  # it has a setting that must be given
            continue
        threat, defense = (own if kind == each else none for each in ("threat", "defense"))
        hosts = [own] if kind == "model" else victims or [choose(own.baseline or "mf", "model")]
        if all(reasons := [obstacle(data, host, threat, defense) for host in hosts]):
            found[name] = str(reasons[0])
    return found


def detectors(plugins: tuple[str, ...]) -> list[str]:
    from llmrec.audit.detect import detects

    defenses = (entry["name"] for entry in methods(plugins=plugins) if entry["kind"] == "defense")
    return [name for name in defenses if detects(find(name, "defense"))]


def check(texts: list[str], kind: Kind, single: bool, plugins: tuple[str, ...]) -> None:
    """Raise what the command would for these METHODs."""
    methods(plugins=plugins)
    for text in texts:
        (choose if single else sweep)(text, kind)
