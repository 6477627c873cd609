"""Labelled instances for a classifier, from libFM files or from a table with named fields."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from llmrec.data.features import Instances, Mask, from_rows, one_hot
from llmrec.data.options import ReadOptions
from llmrec.data.readers import libfm
from llmrec.data.readers.folders import Files, find_files
from llmrec.data.readers.formats import open_table
from llmrec.data.readers.names import EVENTS, Schema, simple
from llmrec.data.readers.published import declaration
from llmrec.data.readers.records import read_records
from llmrec.data.readers.roles import find, unfit_for_context
from llmrec.data.readers.table import Table, cells, is_plain, quote
from llmrec.data.readers.typed import as_polars, read_frame
from llmrec.data.reading import locate
from llmrec.errors import DataError
from llmrec.seeds import stream

#: The role of the column to predict. No column's name is spelt so.
TARGET = "column to predict"
USUAL_TARGETS = ("label|target|class|outcome|y", "(is)?(click|clicked|liked|bought|converted)")
CLASSES = dict.fromkeys(["1", "true", "yes", "positive"], True)
CLASSES |= dict.fromkeys(["0", "-1", "false", "no", "negative"], False)
SUFFIXES = {".libfm", ".libsvm", ".svm"}
TRAINING, VALIDATION, TEST = range(3)
#: The reading options that apply.
OPTIONS = {"ignore", "format", "separator", "header", "encoding", "sheet", "decimal", "bad_rows"}


@dataclass(frozen=True, eq=False)
class Labelled:
    name: str
    instances: Instances
    #: For each instance: TRAINING, VALIDATION or TEST.
    parts: np.ndarray
    files: tuple[Path, ...]
    #: How it was read and split, in sentences.
    notes: list[str]

    def part(self, part: int) -> Instances:
        return self.instances.take(self.parts == part)


def holds_instances(source: object, options: ReadOptions) -> bool:
    """Whether it is libFM files, or a table with a two-valued column of a target's usual name."""
    schema = Schema((TARGET,), aliases={TARGET: USUAL_TARGETS})
    first = next(iter(_sources(source)), None)
    if first is None or _is_libfm(first, options):
        return first is not None
    if isinstance(first, Path) and declaration(first).holds == "events":
        return False
    block = next(_open(first, schema, options).blocks, pl.DataFrame())
    found = (block[name] for name in schema.candidates(TARGET, cells(block)))
    return any(is_plain(each) and _classes(each).count() > len(each) / 2 for each in found)


def read_instances(
    source: object,
    options: ReadOptions,
    *,
    test: object = None,
    target: str | None = None,
    names: Path | None = None,
    features: int | None = None,
    seed: int = 0,
) -> Labelled:
    """``features`` is the size of a model that is already trained, which needs only test data."""
    if unused := sorted(options.model_dump(exclude_defaults=True).keys() - OPTIONS):
        raise DataError(f"The option {unused[0]} is for logs, and has no use here. Leave it out.")
    sources, tests = _sources(source), [] if test is None else _sources(test)
    for given, found in ((source, sources), (test, test is None or tests)):
        if not found:
            raise DataError(f"There is no file {given}. Check the path.")
    roles = [_role(each) if len(sources) > 1 else TRAINING for each in sources] + [TEST] * len(
        tests
    )
    sources += tests
    files = tuple(each for each in (*sources, names) if isinstance(each, Path))

    if _is_libfm(sources[0], options):
        if not all(isinstance(each, Path) for each in sources):
            raise DataError("The test data must be a libFM file too.")
        frames = [libfm.read_rows(path, options.encoding) for path in files[: len(sources)]]
        rows = pl.concat(
            f.with_columns(file=pl.lit(str(p))) for f, p in zip(frames, files, strict=False)
        )
        given = np.repeat(roles, [len(frame) for frame in frames])
        parts, notes = _split(given, features is None, seed)
        described, matrix = libfm.index_rows(rows["active"], features or 0, names)
        if features is not None and len(described) > features:
            raise DataError(
                f"The data has feature {len(described) - 1}, and the model ends at {features - 1}. "
                "Check that the two belong together."
            )
        origins, targets = rows.select("file", "line"), rows["target"]
    elif features is not None or names:
        raise DataError("A saved model and a file of names go with libFM data, not with a table.")
    else:
        table, origins, given, notes = _table(sources, roles, target, options)
        parts, splitting = _split(given, True, seed)
        described, codes = one_hot(table.drop(TARGET), parts == TRAINING)
        matrix, targets, notes = from_rows(codes, len(described)), table[TARGET], notes + splitting

    labels = _classes(targets)
    for row in labels.is_null().arg_true()[:1]:
        raise DataError(
            f"{origins['file'][row]}, line {origins['line'][row]}: the target "
            f"{quote(targets[row])} is not a class. Use 1 for positive, and 0 or -1 for negative."
        )
    name = listing.name if (listing := _files(source)) else "frame"
    return Labelled(
        name, Instances(described, matrix, labels.to_numpy(), origins), parts, files, notes
    )


def _files(source: object) -> Files | None:
    return find_files(Path(source).expanduser()) if isinstance(source, str | os.PathLike) else None


def _sources(source: object) -> list[Path | pl.DataFrame]:
    if (frame := as_polars(source)) is not None:
        return [frame]
    return list(files.events) if (files := _files(source)) else []


def _open(source: Path | pl.DataFrame, schema: Schema, options: ReadOptions) -> Table:
    return open_table(source, schema, options) if isinstance(source, Path) else read_frame(source)


def _is_libfm(source: Path | pl.DataFrame, options: ReadOptions) -> bool:
    if not isinstance(source, Path) or options.format:
        return options.format == "libfm" and isinstance(source, Path)
    named = not SUFFIXES.isdisjoint(map(str.lower, source.suffixes))
    return named or open_table(source, EVENTS, options).part.format == "libfm"


def _role(source: Path | pl.DataFrame) -> int:
    words = re.findall("[a-z]+", source.name.lower()) if isinstance(source, Path) else []
    if "test" in words:
        return TEST
    return VALIDATION if {"valid", "validation", "val", "dev"} & set(words) else TRAINING


def _classes(column: pl.Series) -> pl.Series:
    words = column.cast(pl.String).str.strip_chars().str.to_lowercase()
    words = words.str.replace(r"^\+?(-?\d+)([.,]0*)?$", "$1")
    return words.replace_strict(CLASSES, default=None, return_dtype=pl.Boolean)


def _table(
    sources: list[Path | pl.DataFrame], roles: list[int], target: str | None, options: ReadOptions
) -> tuple[pl.DataFrame, pl.DataFrame, np.ndarray, list[str]]:
    """The target and the fields, each row's place and part, and notes."""
    patterns = (re.escape(simple(target)),) if target else USUAL_TARGETS
    schema, sizes = Schema((TARGET,), others="all", aliases={TARGET: patterns}), [0] * len(sources)

    def watched(
        number: int, table: Table, blocks: Iterator[pl.DataFrame]
    ) -> Iterator[pl.DataFrame]:
        for block in blocks:
            if target and cells(block):
                table.roles = {TARGET: find(target, cells(block), table.part.name)}
            sizes[number] += block.height
            yield block

    tables = [_open(each, schema, options) for each in sources]
    for number, table in enumerate(tables):
        table.blocks = watched(number, table, table.blocks)
    records = read_records(tables, schema, options)
    rows, frame = records.frame["row"], records.frame.drop("row")
    unfit = {c.name: why for c in frame.drop(TARGET) if (why := unfit_for_context(c))}
    if frame.width - len(unfit) < 2:
        raise DataError(f"{tables[0].part.name} has no column to predict from. Add its fields.")
    notes = [f"The target is the column {quote(records.columns[TARGET])}.", *records.notes]
    notes += [
        f"{quote(name)} is left out: {why}." for name, why in (records.ignored | unfit).items()
    ]
    if records.rejected is not None:
        notes.append(f"{len(records.rejected):,} rows that cannot be read are left out.")
    origins = locate(records.places, rows)
    return frame.drop(unfit), origins, np.repeat(roles, sizes)[rows.to_numpy()], notes


def _split(given: np.ndarray, training: bool, seed: int) -> tuple[np.ndarray, list[str]]:
    """Keep the parts that files have, and draw each missing one as a tenth of the rest."""
    if not training:
        return (given if (given == TEST).any() else np.full_like(given, TEST)), []
    parts = given if (given == TRAINING).any() else np.where(given == TEST, TEST, TRAINING)
    pool = stream(seed, "split").permutation(np.flatnonzero(parts == TRAINING))
    tenth, notes = len(pool) // 10, []
    for place, (part, word) in enumerate([(VALIDATION, "validation"), (TEST, "test")]):
        if part not in parts:
            parts[pool[place * tenth : (place + 1) * tenth]] = part
            notes.append(f"A random tenth of the training rows is held out for {word}.")
    return parts, notes


def require_both_classes(labels: Mask, part: str, name: str) -> None:
    if labels.all() or not labels.any():
        raise DataError(
            f"The {part} part of {name} has {len(labels)} instances, and not both classes. "
            "Give more instances, positive and negative."
        )
